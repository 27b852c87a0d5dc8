package messages

import (
	"cmp"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/edge/compat"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
)

// The smallest thinking budgets, in tokens, that stand for each effort above "low".
const (
	mediumBudget = 4096
	highBudget   = 16384
)

// readRequest also returns the ID of the reply whose thread the request continues, if any.
func readRequest(body compat.Body) (request compat.CompletionRequest, previous string) {
	body.Refuse("mcp_servers", "Firefly connects to no server for a caller, so declare the server's tools and run them yourself")
	body.Refuse("container", "Firefly runs no code for a caller")
	body.Refuse("compaction", "no CLI hands out a summary, so ask the model for one in a message")
	body.Rename(map[string]string{"stop": "stop_sequences", "response_format": "output_config.format"})

	output, choice, thinking := body.Child("output_config"), body.Child("tool_choice"), body.Child("thinking")
	request = compat.CompletionRequest{
		Format: "messages",
		Model:  body.Model(),
		Bridge: body.Bridge(),
		Live:   body.Bool("stream", false),
		Request: inference.Request{
			Messages:   readMessages(body),
			Functions:  readTools(body, choice),
			ToolChoice: readToolChoice(choice),
			SingleCall: choice.Bool("disable_parallel_tool_use", false),
			// The beta had the format at the top level.
			Format:    cmp.Or(compat.OutputFormat(output.Child("format"), compat.Flat), compat.OutputFormat(body.Child("output_format"), compat.Flat)),
			Effort:    cmp.Or(compat.Effort(output, "effort"), thinkingEffort(thinking)),
			Stop:      body.Strings("stop_sequences"),
			MaxTokens: body.MaxTokens("max_tokens"),
		},
	}
	request.Retain, previous = readThread(body)
	output.IgnoreRest()
	body.IgnoreNumbers("temperature", "top_p", "top_k")
	body.IgnoreRest()
	return request, previous
}

func readToolChoice(choice compat.Object) inference.ToolChoice {
	if choice.Present() {
		choice.Required("type")
	}
	switch choice.Keyword("type", "auto", "any", "tool", "none") {
	case "any":
		return inference.ToolChoice{Mode: inference.ChoiceRequired}
	case "tool":
		return inference.ToolChoice{Mode: inference.ChoiceRequired, Names: []string{choice.Required("name")}}
	case "none":
		return inference.ToolChoice{Mode: inference.ChoiceNone}
	default:
		return inference.ToolChoice{}
	}
}

// thinkingEffort returns the effort nearest to a thinking budget, which no CLI takes as such.
func thinkingEffort(thinking compat.Object) string {
	budget := thinking.Number("budget_tokens", 0)
	switch {
	case thinking.Keyword("type") == "disabled":
		return "none"
	case budget >= highBudget:
		return "high"
	case budget >= mediumBudget:
		return "medium"
	case budget > 0:
		return "low"
	default:
		return ""
	}
}
