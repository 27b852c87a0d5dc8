package doctor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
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
	Content   string `json:"content"`
	ToolCalls []struct {
		Function struct{ Name, Arguments string } `json:"function"`
	} `json:"tool_calls"`
}

// trial is a request, and what shows that it worked. The service has already
// checked arguments and output against their schemas.
type trial struct {
	name, prompt string
	extra        object
	evidence     func(message) (string, error)
}

func trials() []trial {
	integers := func(names ...string) object {
		properties := object{}
		for _, name := range names {
			properties[name] = object{"type": "integer"}
		}
		return object{"type": "object", "properties": properties, "required": names, "additionalProperties": false}
	}
	return []trial{
		{name: "chat", prompt: "Reply with the one word: ready", evidence: text},
		{
			// The choice is left to the model, as forcing it would test the envelope instead.
			name: "function", prompt: "Call the function add with a=19 and b=23. Do not work out the sum yourself.", evidence: call,
			extra: object{"tools": []object{{"type": "function", "function": object{
				"name": "add", "description": "Adds two integers.", "parameters": integers("a", "b"),
			}}}},
		},
		{
			name: "schema", prompt: "What is 19 + 23?", evidence: sum,
			extra: object{"response_format": object{"type": "json_schema", "json_schema": object{"name": "sum", "schema": integers("sum")}}},
		},
	}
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
func (e examination) checkLive(ctx context.Context, profiles []api.ProfileStatus) {
	daemon := transport.NewClient(transport.Daemon, transport.Unix(e.where.ControlSocket()))
	defer daemon.CloseIdleConnections()
	for _, profile := range profiles {
		if !profile.Ready {
			continue
		}
		for _, t := range trials() {
			e.add(t.run(ctx, daemon, profile))
		}
	}
}

func (t trial) run(ctx context.Context, daemon *transport.Client, profile api.ProfileStatus) check {
	ctx, cancel := context.WithTimeout(ctx, liveTimeout)
	defer cancel()
	name, model, start := profile.Name+" "+t.name, "bridge/"+profile.Name, time.Now()
	request := object{"model": model, "messages": []object{{"role": "user", "content": t.prompt}}}
	maps.Copy(request, t.extra)
	answer, err := chatCompletions.Call(ctx, daemon, request)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return fail(name, fmt.Sprintf("no answer in %s", liveTimeout), "check the network and proxy settings, and that the scheduler is not paused")
	case err != nil:
		return fail(name, err.Error(), modeFix(profile, err))
	case len(answer.Choices) == 0:
		return fail(name, "the reply held no answer", logFix)
	case answer.Model != model:
		return warn(name, "not tried: its fallback "+answer.Model+" answered", "try again once its quota has reset")
	}
	evidence, err := t.evidence(answer.Choices[0].Message)
	if err != nil {
		return fail(name, err.Error(), modeFix(profile, err))
	}
	return pass(name, "%s in %s", evidence, time.Since(start).Round(time.Millisecond))
}

// modeFix suggests the mode that asks less of a CLI, unless the failure has another cause.
func modeFix(profile api.ProfileStatus, err error) string {
	switch api.AsError(err).Code {
	case api.CodeQuotaExceeded, api.CodeCLINotSignedIn, api.CodeCLINotSubscription, api.CodeCLINotInstalled, api.CodeProviderUnreachable, api.CodeUnavailable:
		return ""
	default:
	}
	if profile.Mode == config.ModeEnvelope {
		return fmt.Sprintf("update the CLI, or choose another model with profiles.%s.model", profile.Name)
	}
	return fmt.Sprintf(`set profiles.%s.mode = "envelope", which uses only the CLI's documented features, then run `+"`firefly reload`", profile.Name)
}
