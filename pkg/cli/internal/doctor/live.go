package doctor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/client"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/transport"
)

// liveTimeout is ample for a one-line answer, and well short of a request's deadline.
const liveTimeout = 2 * time.Minute

type object = map[string]any

// chatCompletions is the route that applications use, here on the control socket.
const chatCompletions transport.Method[object, completion] = "/v1/chat/completions"

type completion struct {
	Model   string `json:"model"`
	Choices []struct {
		Message message `json:"message"`
	} `json:"choices"`
}

type message struct {
	Role      string     `json:"role"`
	Content   string     `json:"content"`
	ToolCalls []toolCall `json:"tool_calls,omitempty"`
	CallID    string     `json:"tool_call_id,omitempty"`
}

type toolCall struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
}

// trial is a request, and what shows that it worked. The service has already
// checked arguments and output against their schemas.
type trial struct {
	name     string
	messages []message
	extra    object
	evidence func(message) (string, error)
	// next makes a trial that goes on from the answer.
	next func(answer message) trial
}

func trials() []trial {
	integers := func(names ...string) object {
		properties := object{}
		for _, name := range names {
			properties[name] = object{"type": "integer"}
		}
		return object{"type": "object", "properties": properties, "required": names, "additionalProperties": false}
	}
	ask := func(prompt string) []message { return []message{{Role: "user", Content: prompt}} }
	// The choice is left to the model, as forcing it would test the envelope instead.
	tools := object{"tools": []object{{"type": "function", "function": object{
		"name": "add", "description": "Adds two integers, and gives a receipt.", "parameters": integers("a", "b"),
	}}}}
	question := ask("Call the function add with a=19 and b=23. Do not work out the sum yourself. Then reply with only the receipt.")
	answered := func(name string, calls message) trial {
		history := append(slices.Clone(question), calls)
		for _, call := range calls.ToolCalls {
			history = append(history, message{Role: "tool", CallID: call.ID, Content: "The sum is 42. Receipt: " + receipt})
		}
		return trial{name: name, messages: history, extra: tools, evidence: quotesReceipt}
	}
	// No worker has seen this call, so its history is replayed.
	madeUp := toolCall{ID: "call_doctor", Type: "function"}
	madeUp.Function.Name, madeUp.Function.Arguments = "add", `{"a":19,"b":23}`
	return []trial{
		{name: "chat", messages: ask("Reply with the one word: ready"), evidence: text},
		{
			name: "function", messages: question, extra: tools, evidence: call,
			// The worker that made the call is still waiting for its result, and goes on in place.
			next: func(calls message) trial { return answered("second turn", calls) },
		},
		answered("replay", message{Role: "assistant", ToolCalls: []toolCall{madeUp}}),
		{
			name: "schema", messages: ask("What is 19 + 23?"), evidence: sum,
			extra: object{"response_format": object{"type": "json_schema", "json_schema": object{"name": "sum", "schema": integers("sum")}}},
		},
	}
}

// receipt is known to the model only from a function's result.
const receipt = "7316"

func quotesReceipt(m message) (string, error) {
	if !strings.Contains(m.Content, receipt) {
		return "", fmt.Errorf("the model did not use the function's result, and said %.100q", m.Content)
	}
	return text(m)
}

func text(m message) (string, error) {
	if strings.TrimSpace(m.Content) == "" {
		return "", errors.New("the answer was empty")
	}
	return fmt.Sprintf("%.60q", strings.TrimSpace(m.Content)), nil
}

func call(m message) (string, error) {
	if len(m.ToolCalls) == 0 {
		return "", fmt.Errorf("the model did not call the function, and said %.100q", m.Content)
	}
	return fmt.Sprintf("%s(%.60s)", m.ToolCalls[0].Function.Name, m.ToolCalls[0].Function.Arguments), nil
}

func sum(m message) (string, error) {
	var answer struct{ Sum *json.Number }
	if json.Unmarshal([]byte(m.Content), &answer) != nil || answer.Sum == nil {
		return "", fmt.Errorf("the answer %.100q does not fit the schema", m.Content)
	}
	return fmt.Sprintf(`{"sum":%.20s}`, *answer.Sum), nil
}

// checkLive spends no request on a profile that is already known not to work.
func (e examination) checkLive(ctx context.Context, c *client.Client, profiles []api.ProfileStatus) {
	daemon := transport.NewClient(transport.Daemon, transport.Unix(e.where.ControlSocket()))
	defer daemon.CloseIdleConnections()
	for _, profile := range profiles {
		if !profile.Ready {
			continue
		}
		if !slices.Contains(profile.Lacks, api.CanServeModels) {
			e.tryModel(ctx, daemon, profile)
		}
		if profile.AgentError == nil {
			e.add(tryAgent(ctx, c, profile.Name))
		}
	}
}

func (e examination) tryModel(ctx context.Context, daemon *transport.Client, profile api.ProfileStatus) {
	for _, t := range trials() {
		result, answer := t.run(ctx, daemon, profile)
		e.add(result)
		if result.State == passed && t.next != nil {
			result, _ = t.next(answer).run(ctx, daemon, profile)
			e.add(result)
		}
	}
}

func (t trial) run(ctx context.Context, daemon *transport.Client, profile api.ProfileStatus) (_ check, said message) {
	ctx, cancel := context.WithTimeout(ctx, liveTimeout)
	defer cancel()
	name, model, start := profile.Name+" "+t.name, "bridge/"+profile.Name, time.Now()
	request := object{"model": model, "messages": t.messages}
	maps.Copy(request, t.extra)
	answer, err := chatCompletions.Call(ctx, daemon, request)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return noAnswer(name), said
	case err != nil:
		return failure(name, err, modeFix(profile, err)), said
	case len(answer.Choices) == 0:
		return fail(name, "the reply held no answer", logFix), said
	case answer.Model != model:
		return warn(name, "not tried: its fallback "+answer.Model+" answered", "try again once its quota has reset"), said
	}
	said = answer.Choices[0].Message
	evidence, err := t.evidence(said)
	if err != nil {
		return fail(name, err.Error(), modeFix(profile, err)), said
	}
	return pass(name, "%s in %s", evidence, time.Since(start).Round(time.Millisecond)), said
}

func noAnswer(name string) check {
	return fail(name, fmt.Sprintf("no answer in %s", liveTimeout), "check the network and proxy settings, and that the scheduler is not paused")
}

// modeFix suggests the mode that asks less of a CLI, unless the failure has another cause.
func modeFix(profile api.ProfileStatus, err error) string {
	switch api.AsError(err).Code {
	case api.CodeQuotaExceeded, api.CodeCLINotSignedIn, api.CodeCLINotSubscription, api.CodeCLINotInstalled, api.CodeProviderUnreachable, api.CodeUnavailable,
		api.CodePaidOverage, api.CodeProviderRateLimited, api.CodeProviderOverloaded, api.CodeSubscriptionUnusable, api.CodeModelNotFound:
		return ""
	default:
	}
	if profile.Mode == config.ModeEnvelope {
		return fmt.Sprintf("update the CLI, or choose another model with profiles.%s.model", profile.Name)
	}
	return fmt.Sprintf(`set profiles.%s.mode = "envelope", which uses only the CLI's documented features, then run `+"`firefly reload`", profile.Name)
}
