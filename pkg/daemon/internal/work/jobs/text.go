package jobs

import (
	"context"
	"errors"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/payloads"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs/internal/db"
)

// previewRunes keeps a list small whatever its jobs hold.
const previewRunes = 200

// Text is a prompt or a result: the payload whose "text" it is, and its beginning.
type Text struct {
	Hash    string `json:"hash"`
	Preview string `json:"preview,omitempty"`
	// Cut is set when there is more than the preview.
	Cut bool `json:"cut,omitempty"`
	// Unchecked is set on an answer that the first release stored before holding it to its request.
	Unchecked bool `json:"unchecked,omitempty"`
}

// TextOf returns a text with its payload, which an audit entry must store.
func TextOf(text string) (Text, payloads.Payload, error) {
	payload, err := textPayload(text)
	return newText(payload, text), payload, err
}

func newText(payload payloads.Payload, text string) Text {
	runes := 0
	for i := range text {
		if runes++; runes > previewRunes {
			return Text{Hash: payload.Hash, Preview: text[:i] + "…", Cut: true}
		}
	}
	return Text{Hash: payload.Hash, Preview: text}
}

// whole falls back on the preview once the payload has been deleted.
func (t Text) whole(ctx context.Context, tx *store.Tx) (string, error) {
	if !t.Cut {
		return t.Preview, nil
	}
	text, err := loadText(ctx, tx, t.Hash)
	if errors.Is(err, payloads.ErrMissing) {
		return t.Preview, nil
	}
	return text, err
}

func textPayload(text string) (payloads.Payload, error) { return payloads.Of(api.Result{Text: text}) }

func loadText(ctx context.Context, tx *store.Tx, hash string) (string, error) {
	stored, err := payloads.Load[api.Result](ctx, tx, hash)
	return stored.Text, err
}

// TurnPrompt returns the prompt of the job's current turn.
func TurnPrompt(ctx context.Context, tx *store.Tx, job Job) (string, error) {
	return PromptOfTurn(ctx, tx, job, job.Turn)
}

// PromptOfTurn returns the prompt of any of the job's turns.
func PromptOfTurn(ctx context.Context, tx *store.Tx, job Job, turn int) (string, error) {
	if turn == 1 {
		return loadText(ctx, tx, job.Prompt.Hash)
	}
	hash, err := db.New(tx).GetFollowUp(ctx, db.GetFollowUpParams{JobID: job.ID, Turn: int64(turn)})
	if err != nil {
		return "", err
	}
	return loadText(ctx, tx, hash)
}
