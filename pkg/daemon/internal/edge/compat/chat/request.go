package chat

import (
	"math"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/edge/compat"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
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
			Functions:  readTools(body),
			ToolChoice: compat.ToolChoice(body.Object, "tool_choice", wrapped, func(tool compat.Object) string { return functionOf(tool).Required("name") }),
			SingleCall: !body.Bool("parallel_tool_calls", true),
			Format:     compat.OutputFormat(body.Child("response_format"), wrapped),
			Effort:     compat.Effort(body.Object, "reasoning_effort"),
			Stop:       body.Strings("stop"),
			MaxTokens:  body.MaxTokens("max_tokens", "max_completion_tokens"),
		},
	}
	reply := renderer{
		choices:      readChoices(body, request),
		usageChunk:   body.Child("stream_options").Bool("include_usage", false),
		functionCall: readFunctions(body, &request.Request),
	}
	if body.Bool("store", false) {
		body.Ignore("store")
	}
	body.IgnoreNumbers("temperature", "top_p", "frequency_penalty", "presence_penalty", "seed")
	body.IgnoreRest()
	return request, reply
}

// maxChoices bounds what one request spends, since each choice is a model call of its own.
const maxChoices = 8

func readChoices(body compat.Body, request compat.CompletionRequest) int {
	switch n, execution := body.Number("n", 1), request.Bridge.Execution; {
	case n != math.Trunc(n) || n < 1 || n > maxChoices:
		body.Unsupported("n", "must be from 1 to %d, since each choice is a model call; send more requests for more", maxChoices)
	case n > 1 && (request.Bridge.Background || execution != "" && execution != api.ExecutionInference):
		body.Unsupported("n", "must be 1 for background, agent or host work; send a request for each choice")
	default:
		return int(n)
	}
	return 1
}

func readTools(body compat.Body) (functions []inference.Function) {
	for tool := range body.Children("tools") {
		if kind := tool.Keyword("type"); compat.IsWebSearch(kind) {
			tool.IgnoreTool(kind)
		} else {
			functions = append(functions, compat.Function(functionOf(tool)))
		}
	}
	return functions
}

func functionOf(tool compat.Object) compat.Object {
	if kind := tool.Keyword("type"); kind != "function" && kind != "" {
		compat.UnsupportedTool(tool, kind)
	}
	return wrapped(tool, "function")
}

// wrapped is the [compat.Unwrap] of this format.
func wrapped(o compat.Object, kind string) compat.Object {
	o.Require(kind)
	return o.Child(kind)
}

// refuseOtherShapes refuses parameters without which the reply would lack
// something that the caller is about to read.
func refuseOtherShapes(body compat.Body) {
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
		request.ToolChoice = compat.ToolChoice(body.Object, "function_call", compat.Flat, func(function compat.Object) string { return function.Required("name") })
	}
	return true
}
