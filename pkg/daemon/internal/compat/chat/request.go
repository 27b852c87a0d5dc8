package chat

import (
	"strings"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/compat"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/inference"
)

func readRequest(body compat.Body) (compat.CompletionRequest, renderer) {
	refuseOtherShapes(body)
	request := compat.CompletionRequest{
		Format: "chat",
		Model:  body.Model(),
		Bridge: body.Bridge(),
		Live:   body.Bool("stream", false),
		Request: inference.Request{
			Messages:   readMessages(body),
			Functions:  compat.Tools(body.Object, wrapped),
			ToolChoice: compat.ToolChoice(body.Object, "tool_choice", wrapped),
			SingleCall: !body.Bool("parallel_tool_calls", true),
			Format:     compat.OutputFormat(body.Child("response_format"), wrapped),
			Effort:     compat.Effort(body.Object, "reasoning_effort"),
			Stop:       body.Strings("stop"),
		},
	}
	reply := renderer{
		usageChunk:   body.Child("stream_options").Bool("include_usage", false),
		functionCall: readFunctions(body, &request.Request),
	}
	if body.Bool("store", false) {
		body.Ignore("store")
	}
	body.IgnoreNumbers("temperature", "top_p", "max_tokens", "max_completion_tokens", "frequency_penalty", "presence_penalty", "seed")
	body.IgnoreRest()
	return request, reply
}

// wrapped is the [compat.Unwrap] of this format.
func wrapped(o compat.Object, kind string) compat.Object {
	o.Require(kind)
	return o.Child(kind)
}

// refuseOtherShapes refuses parameters without which the reply would lack
// something that the caller is about to read.
func refuseOtherShapes(body compat.Body) {
	if body.Number("n", 1) != 1 {
		body.Unsupported("n", "must be 1: a CLI gives one answer, so send a request for each choice")
	}
	if body.Bool("logprobs", false) {
		body.Refuse("logprobs", compat.NoLogprobs)
	}
	if body.Number("top_logprobs", 0) != 0 {
		body.Refuse("top_logprobs", compat.NoLogprobs)
	}
	const onlyText = "the CLIs answer only in text"
	for _, modality := range body.Strings("modalities") {
		if !strings.EqualFold(modality, "text") {
			body.Unsupported("modalities", "cannot include %.64q: %s", modality, onlyText)
		}
	}
	body.Refuse("audio", onlyText)
	body.Refuse("web_search_options", "Firefly hosts no tools, so declare a search function and run it yourself")
	body.Refuse("moderation", "the CLIs report no moderation results")
}

// readFunctions applies the deprecated "functions" and "function_call", and
// reports whether the reply must take the form that goes with them.
func readFunctions(body compat.Body, request *inference.Request) bool {
	var functions []inference.Function
	for function := range body.Children("functions") {
		functions = append(functions, compat.Function(function))
	}
	if len(functions) == 0 {
		return false
	}
	if len(request.Functions) > 0 {
		body.Invalid("functions", "cannot be used together with tools; move its functions there")
	}
	request.Functions, request.SingleCall = functions, true
	if body.Has("function_call") {
		request.ToolChoice = compat.ToolChoice(body.Object, "function_call", compat.Flat)
	}
	return true
}
