package modelapi

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/suite"
)

// reply is an answer in no particular format, whole or put together from a stream.
type reply struct {
	suite.Response
	id, model, text, reasoning, finish string
	calls                              []call
	cached                             int
	// failure is the code and message of an error body or event.
	failure string
}

func (r route) read(t *testing.T, response suite.Response) reply {
	t.Helper()
	got, pieces := reply{Response: response}, []string{response.Body}
	if response.Header.Get("Content-Type") == "text/event-stream" {
		pieces = nil
		for line := range strings.Lines(response.Body) {
			if data, ok := strings.CutPrefix(line, "data: "); ok && data != "[DONE]\n" {
				pieces = append(pieces, data)
			}
		}
	}
	for _, piece := range pieces {
		var head struct {
			Type  string
			Error *api.Error
		}
		err := json.Unmarshal([]byte(piece), &head)
		switch {
		case err != nil:
		case head.Error == nil:
			err = r.fold(&got, []byte(piece))
		case r.name == "messages" && head.Type != "error":
			t.Errorf("not in Anthropic's shape: %s", piece)
		default:
			got.failure = string(head.Error.Code) + ": " + head.Error.Message
		}
		if err != nil {
			t.Fatalf("%v in %.2000s", err, piece)
		}
	}
	return got
}

func foldChat(into *reply, data []byte) error {
	type message struct {
		Content   string
		Reasoning string `json:"reasoning_content"`
		Calls     []struct {
			Index    *int
			ID       string
			Function call
		} `json:"tool_calls"`
	}
	var body struct {
		Model   string
		Choices []struct {
			Message, Delta *message
			Finish         string `json:"finish_reason"`
		}
		Usage struct {
			Details struct {
				Cached int `json:"cached_tokens"`
			} `json:"prompt_tokens_details"`
		}
	}
	err := json.Unmarshal(data, &body)
	into.model, into.cached = body.Model, body.Usage.Details.Cached
	for _, choice := range body.Choices {
		said := cmp.Or(choice.Message, choice.Delta)
		into.text, into.reasoning, into.finish = into.text+said.Content, into.reasoning+said.Reasoning, choice.Finish
		for _, made := range said.Calls {
			if choice.Delta != nil && (made.Index == nil || *made.Index != len(into.calls)) {
				return fmt.Errorf("call %d has the wrong index", len(into.calls))
			}
			into.calls = append(into.calls, call{made.ID, made.Function.Name, made.Function.Arguments})
		}
	}
	return err
}

func foldResponses(into *reply, data []byte) error {
	type response struct {
		ID, Model, Status string
		Output            []struct {
			Content, Summary []struct{ Text string }
			CallID           string `json:"call_id"`
			Name, Arguments  string
		}
		Usage struct {
			Details struct {
				Cached int `json:"cached_tokens"`
			} `json:"input_tokens_details"`
		}
	}
	var body struct {
		response
		Response *response
	}
	err := json.Unmarshal(data, &body)
	whole := cmp.Or(body.Response, &body.response)
	if whole.ID == "" {
		return err
	}
	into.id, into.model, into.finish, into.cached = whole.ID, whole.Model, whole.Status, whole.Usage.Details.Cached
	for _, item := range whole.Output {
		for _, part := range item.Content {
			into.text += part.Text
		}
		for _, part := range item.Summary {
			into.reasoning += part.Text
		}
		if item.CallID != "" {
			into.calls = append(into.calls, call{item.CallID, item.Name, item.Arguments})
		}
	}
	return err
}

func foldMessages(into *reply, data []byte) error {
	type block struct {
		ID, Name, Text, Thinking string
		Input                    json.RawMessage
		PartialJSON              string `json:"partial_json"`
		Finish                   string `json:"stop_reason"`
	}
	var body struct {
		Model   string
		Finish  string `json:"stop_reason"`
		Message struct{ Model string }
		Content []block
		Opened  block `json:"content_block"`
		Delta   block
		Usage   struct {
			Cached int `json:"cache_read_input_tokens"`
		}
	}
	err := json.Unmarshal(data, &body)
	into.model, into.cached = cmp.Or(body.Model, body.Message.Model, into.model), cmp.Or(body.Usage.Cached, into.cached)
	into.finish = cmp.Or(body.Finish, body.Delta.Finish, into.finish)
	body.Opened.Input = nil
	for _, said := range append(body.Content, body.Opened, body.Delta) {
		into.text, into.reasoning = into.text+said.Text, into.reasoning+said.Thinking
		if said.ID != "" {
			into.calls = append(into.calls, call{said.ID, said.Name, string(said.Input)})
		}
		if said.PartialJSON != "" {
			into.calls[len(into.calls)-1].Arguments += said.PartialJSON
		}
	}
	return err
}
