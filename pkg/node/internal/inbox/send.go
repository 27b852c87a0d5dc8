package inbox

import (
	"cmp"
	"context"
	"crypto/rand"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/document"
	"github.com/firefly-bridge/firefly/pkg/node/internal/spool"
)

// patience is how long the controller is given to answer, counted from the oldest
// pending message, so that sends do not each wait while a link is down.
const patience = 3 * time.Second

// sent is the answer to a send.
type sent struct {
	IdempotencyKey string `json:"idempotency_key"`
	// State is "stored" once the controller has the message, and "pending" until then.
	State string `json:"state"`
	// Message has the deliveries as they were when it was stored.
	Message *api.BusMessage `json:"message,omitempty"`
	Detail  string          `json:"detail,omitempty"`
}

func (t tool) send(ctx context.Context) (any, error) {
	message := api.OutboxMessage{CreatedAt: time.Now().UTC()}
	t.flags.Func("recipient", "", func(recipient string) error {
		message.Recipients = append(message.Recipients, strings.TrimSpace(recipient))
		return nil
	})
	delivery := t.flags.String("delivery", string(api.DeliverInbox), "")
	t.flags.StringVar(&message.ReplyTo, "reply-to", "", "")
	t.flags.StringVar(&message.IdempotencyKey, "idempotency-key", rand.Text(), "")
	if err := t.parse(); err != nil {
		return nil, err
	}
	message.Delivery = api.DeliveryMethod(strings.ToLower(strings.TrimSpace(*delivery)))
	var err error
	if message.Text, err = t.body(); err != nil {
		return nil, err
	}
	posting, err := t.spool.Post(message)
	if err != nil {
		return nil, err
	}
	return t.outcome(ctx, posting)
}

func (t tool) body() (string, error) {
	roster, err := t.spool.Roster()
	if err != nil {
		return "", err
	}
	// An escape takes six bytes, and twice that in UTF-16.
	limit := 12*roster.Limits.BusMessage + 1024
	data, err := io.ReadAll(io.LimitReader(t.stdin, limit+1))
	if err != nil {
		return "", err
	}
	if int64(len(data)) > limit {
		return "", api.Errorf(api.CodeLimitExceeded, "the text is longer than %d bytes, which is limits.bus_message; put it in a file and send the path", roster.Limits.BusMessage)
	}
	text, err := parseBody(data)
	if err != nil {
		return "", api.Errorf(api.CodeInvalidRequest, `%v; it must be {"text":"…"}`, err)
	}
	return text, nil
}

func parseBody(data []byte) (string, error) {
	const source = "standard input"
	text, err := document.Text(source, data)
	if err != nil {
		return "", err
	}
	doc, err := document.ParseJSON(source, text)
	if err != nil {
		return "", err
	}
	var body struct {
		Text string `json:"text"`
	}
	err = doc.Decode(&body, "json")
	return body.Text, err
}

// outcome waits a little for the controller's answer to a message that is safe on disk.
func (t tool) outcome(ctx context.Context, posting spool.Posting) (any, error) {
	deadline := time.Now().Add(patience)
	if first, _ := t.spool.Outgoing(1); len(first) > 0 && first[0].CreatedAt.Add(patience).Before(deadline) {
		deadline = first[0].CreatedAt.Add(patience)
	}
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	var held *api.Error
	// Failing to learn more is no failure to send.
	_ = t.until(ctx, func() (bool, error) {
		latest, found, err := t.spool.Posting(posting.IdempotencyKey)
		if !found {
			return false, err
		}
		posting = latest
		held, err = t.spool.Held()
		return !posting.Pending() || held != nil, err
	})
	switch {
	case posting.Refusal != nil:
		return nil, api.Errorf(posting.Refusal.Code, "%s (the key %s stays refused, so corrected content needs a new one)", posting.Refusal.Detail, posting.IdempotencyKey)
	case posting.Message != nil:
		return sent{IdempotencyKey: posting.IdempotencyKey, State: "stored", Message: posting.Message}, nil
	}
	why := cmp.Or(held, &api.Error{Message: "the controller has not answered yet, and will get the message when it does"})
	return sent{IdempotencyKey: posting.IdempotencyKey, State: "pending", Detail: why.Message}, nil
}

func (t tool) rejects(context.Context) (any, error) {
	after := t.flags.String("after", "", "")
	if err := t.parse(); err != nil {
		return nil, err
	}
	postings, err := t.spool.Rejected()
	if err != nil {
		return nil, err
	}
	last := slices.IndexFunc(postings, func(posting spool.Posting) bool { return posting.Refusal.ID == *after })
	if last < 0 && *after != "" {
		return nil, notRejected(*after)
	}
	var refusals []api.Refusal
	for _, posting := range postings[last+1:] {
		refusals = append(refusals, *posting.Refusal)
	}
	return page(refusals, func(refusal api.Refusal) string { return refusal.ID }), nil
}

func (t tool) rejected(context.Context) (any, error) {
	if err := t.parse("KEY"); err != nil {
		return nil, err
	}
	posting, _, err := t.spool.Posting(t.flags.Arg(0))
	if err == nil && posting.Refusal == nil {
		err = notRejected(t.flags.Arg(0))
	}
	return posting, err
}

func notRejected(key string) error {
	return api.Errorf(api.CodeNotFound, "no message with the key %.140q was refused; take an id from rejects", key)
}
