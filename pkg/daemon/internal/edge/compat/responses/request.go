package responses

import (
	"encoding/json"
	"slices"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/edge/compat"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
)

// echo is what a response repeats of its request, beyond what the inference
// request holds. It is stored with the job, so its JSON must stay readable.
type echo struct {
	// Instructions is set when the first message is the request's instructions.
	Instructions bool            `json:"instructions,omitempty"`
	Previous     string          `json:"previous,omitempty"`
	Background   bool            `json:"background,omitempty"`
	Store        bool            `json:"store,omitempty"`
	Metadata     json.RawMessage `json:"metadata,omitempty"`
	Tools        origins         `json:"tools,omitempty"`
}

// readRequest reads all but the history and the tools, which may need stored responses.
func readRequest(body compat.Body) (compat.CompletionRequest, echo) {
	refuseOtherShapes(body)
	body.Rename(map[string]string{"messages": "input", "response_format": "text.format"})
	settings := echo{
		Instructions: body.String("instructions") != "",
		Previous:     body.String("previous_response_id"),
		Background:   body.Bool("background", false),
		Store:        body.Bool("store", true),
		Metadata:     body.RawObject("metadata"),
	}
	if settings.Background && !settings.Store {
		body.Invalid("store", "must be true with background, or the response could never be retrieved")
	}
	text, reasoning := body.Child("text"), body.Child("reasoning")
	request := compat.CompletionRequest{
		Format: "responses",
		Model:  body.Model(),
		Bridge: body.Bridge(),
		Live:   body.Bool("stream", false),
		Retain: settings.Store,
		Request: inference.Request{
			ToolChoice: compat.ToolChoice(body.Object, "tool_choice", compat.Flat, chosen),
			SingleCall: !body.Bool("parallel_tool_calls", true),
			Format:     compat.OutputFormat(text.Child("format"), compat.Flat),
			Effort:     compat.Effort(reasoning, "effort"),
			MaxTokens:  body.MaxTokens("max_output_tokens"),
		},
	}
	text.IgnoreRest()
	reasoning.IgnoreRest()
	if body.Keyword("truncation") != "disabled" {
		body.Ignore("truncation")
	}
	body.Accept("input", "tools", "stream_options")
	body.IgnoreNumbers("temperature", "top_p", "max_tool_calls")
	body.IgnoreRest()
	return request, settings
}

// refuseOtherShapes refuses parameters without which the reply would lack
// something that the caller is about to read, or the model something it was meant to see.
func refuseOtherShapes(body compat.Body) {
	if body.Number("top_logprobs", 0) != 0 {
		body.Refuse("top_logprobs", compat.NoLogprobs)
	}
	include := body.Strings("include")
	if slices.Contains(include, "message.output_text.logprobs") {
		body.Unsupported("include", "cannot have message.output_text.logprobs: %s", compat.NoLogprobs)
	}
	if len(include) > 0 {
		body.Ignore("include")
	}
	body.Refuse("conversation", "continue with previous_response_id instead")
	body.Refuse("prompt", "Firefly has none of OpenAI's stored prompts, so send the text as instructions")
	body.Refuse("moderation", "the CLIs report no moderation results")
}
