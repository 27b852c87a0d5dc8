package client

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
)

// Question is one prompt for a model that has no tools.
type Question struct {
	Prompt string
	// Profile is the default profile when empty.
	Profile string
	// OnText, if set, gets each piece of the answer as it is written.
	OnText func(string)
}

// Answer is the reply to a [Question].
type Answer struct {
	Text string
	// Truncated says that the model stopped at its output limit.
	Truncated bool
	JobID     string
}

// Ask puts one question to a model. Ending ctx cancels the work. With an error,
// the answer holds the text that had arrived.
func (c *Client) Ask(ctx context.Context, question Question) (Answer, error) {
	profile, err := c.profileOrDefault(ctx, question.Profile)
	if err != nil {
		return Answer{}, err
	}
	response, err := c.send(ctx, request{method: http.MethodPost, path: "/v1/chat/completions", body: map[string]any{
		"model":    "bridge/" + profile,
		"messages": []map[string]string{{"role": "user", "content": question.Prompt}},
		"stream":   true,
	}})
	if err != nil {
		return Answer{}, err
	}
	defer response.Body.Close()
	var text strings.Builder
	finish, err := c.readCompletion(ctx, response.Body, func(piece string) {
		text.WriteString(piece)
		if question.OnText != nil {
			question.OnText(piece)
		}
	})
	return Answer{Text: text.String(), Truncated: finish == "length", JobID: response.Header.Get(api.HeaderJobID)}, err
}

func (c *Client) profileOrDefault(ctx context.Context, profile string) (string, error) {
	if profile != "" {
		return profile, nil
	}
	status, err := c.Status(ctx)
	if err == nil && status.DefaultProfile == "" {
		return "", api.Errorf(api.CodeCLINotInstalled, "no CLI was found; install Codex or Claude Code, sign in, then run `firefly reload`")
	}
	return status.DefaultProfile, err
}

// completionChunk is what Ask needs of a Chat Completions stream.
type completionChunk struct {
	Choices []struct {
		Delta struct {
			Content string `json:"content"`
		} `json:"delta"`
		FinishReason string `json:"finish_reason"`
	} `json:"choices"`
	Error *api.Error `json:"error"`
}

// readCompletion returns the stream's finish reason.
func (c *Client) readCompletion(ctx context.Context, body io.Reader, onText func(string)) (string, error) {
	for frame, err := range frames(body) {
		if err != nil {
			return "", c.unreachable(ctx, err)
		}
		if len(frame.data) == 0 {
			continue
		}
		var chunk completionChunk
		if json.Unmarshal(frame.data, &chunk) != nil {
			return "", c.stranger()
		}
		if chunk.Error != nil {
			return "", chunk.Error
		}
		for _, choice := range chunk.Choices {
			if choice.Delta.Content != "" {
				onText(choice.Delta.Content)
			}
			if choice.FinishReason != "" {
				return choice.FinishReason, nil
			}
		}
	}
	return "", c.unreachable(ctx, io.ErrUnexpectedEOF)
}
