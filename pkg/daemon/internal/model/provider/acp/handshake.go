package acp

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/driver"
)

// setModel is outside the stable protocol. It is for an agent that has no option for its model.
const setModel = "session/set_model"

// option is one of a session's settings.
type option struct {
	ID       string `json:"id"`
	Category string `json:"category"`
	Value    string `json:"currentValue"`
}

// The categories of option.
const (
	modelOption  = "model"
	effortOption = "thought_level"
)

// Start implements [driver.Driver]. Each answer leads to the next request: initialize, the session, its options, the prompt.
func (d *Driver) Start(step *driver.Step) {
	request(step, sdk.AgentMethodInitialize, map[string]any{"protocolVersion": sdk.ProtocolVersionNumber, "clientCapabilities": struct{}{}})
}

func (d *Driver) answered(step *driver.Step, method string, in message) {
	switch isOption := method == setModel || method == sdk.AgentMethodSessionSetConfigOption; {
	case isOption && len(d.state.Options) > 0:
		d.optionSet(step, in)
	case in.Error != nil && in.Error.Code != authRequired && (method == sdk.AgentMethodSessionLoad || method == sdk.AgentMethodSessionResume):
		missing := driver.SessionMissing(d.task)
		missing.Message += fmt.Sprintf(" (%s)", describe(*in.Error))
		d.state.End(missing)
	case in.Error != nil:
		d.fail(*in.Error)
	case method == sdk.AgentMethodInitialize:
		d.initialized(step, in.Result)
	case method == sdk.AgentMethodSessionNew, method == sdk.AgentMethodSessionLoad, method == sdk.AgentMethodSessionResume:
		var opened struct {
			ID string `json:"sessionId"`
		}
		driver.Decode(in.Result, &opened)
		d.state.Session = cmp.Or(d.task.Session, opened.ID)
		if d.task.Model != "" && !d.dialect.ModelByFlag {
			d.state.Options = []option{{Category: modelOption, Value: d.task.Model}}
		}
		if d.task.Effort != "" {
			d.state.Options = append(d.state.Options, option{Category: effortOption, Value: d.task.Effort})
		}
		d.setNext(step, in.Result)
	}
}

func (d *Driver) initialized(step *driver.Step, result json.RawMessage) {
	var agent struct {
		Version int                   `json:"protocolVersion"`
		Can     sdk.AgentCapabilities `json:"agentCapabilities"`
	}
	driver.Decode(result, &agent)
	title, session := d.task.Provider.Title(), map[string]any{"cwd": d.task.Dir, "mcpServers": d.servers(step, agent.Can.McpCapabilities)}
	if d.task.Session != "" {
		session["sessionId"] = d.task.Session
	}
	switch {
	case agent.Version != sdk.ProtocolVersionNumber:
		d.state.End(api.Errorf(api.CodeWorkerFailed, "%s speaks version %d of the Agent Client Protocol, and Firefly speaks version %d", title, agent.Version, sdk.ProtocolVersionNumber))
	case len(d.task.Images) > 0 && !agent.Can.PromptCapabilities.Image:
		d.state.End(api.Errorf(api.CodeUnsupportedParameter, "%s takes no images; submit the job without them, or to another profile", title))
	case d.task.Session == "":
		request(step, sdk.AgentMethodSessionNew, session)
	case agent.Can.SessionCapabilities.Resume != nil:
		request(step, sdk.AgentMethodSessionResume, session)
	case agent.Can.LoadSession:
		request(step, sdk.AgentMethodSessionLoad, session)
	default:
		d.state.End(api.Errorf(api.CodeSessionMissing, "%s cannot resume a session; retry the job to start a new one in the same workspace", title))
	}
}

func (d *Driver) servers(step *driver.Step, can sdk.McpCapabilities) []sdk.McpServer {
	servers := []sdk.McpServer{}
	for _, name := range slices.Sorted(maps.Keys(d.task.MCPServers)) {
		switch server := d.task.MCPServers[name]; {
		case server.URL == "":
			local := sdk.McpServerStdio{Name: name, Command: server.Command, Args: append([]string{}, server.Args...), Env: []sdk.EnvVariable{}}
			for _, key := range slices.Sorted(maps.Keys(server.Env)) {
				local.Env = append(local.Env, sdk.EnvVariable{Name: key, Value: server.Env[key].Text})
			}
			servers = append(servers, sdk.McpServer{Stdio: &local})
		case can.Http:
			remote := sdk.McpServerHttpInline{Type: "http", Name: name, Url: server.URL, Headers: []sdk.HttpHeader{}}
			for _, key := range slices.Sorted(maps.Keys(server.Headers)) {
				remote.Headers = append(remote.Headers, sdk.HttpHeader{Name: key, Value: server.Headers[key].Text})
			}
			servers = append(servers, sdk.McpServer{Http: &remote})
		default:
			step.Warnf("the MCP server %s is left out, as %s cannot reach one over HTTP", name, d.task.Provider.Title())
		}
	}
	return servers
}

// setNext makes the next setting, or else prompts. The latest answer lists the options, which may depend on the model.
func (d *Driver) setNext(step *driver.Step, answer json.RawMessage) {
	if len(d.state.Options) == 0 {
		d.prompt(step)
		return
	}
	var offered struct {
		Options []option `json:"configOptions"`
	}
	driver.Decode(answer, &offered)
	next := d.state.Options[0]
	switch i := slices.IndexFunc(offered.Options, func(o option) bool { return o.Category == next.Category }); {
	case i >= 0:
		request(step, sdk.AgentMethodSessionSetConfigOption, map[string]string{"sessionId": d.state.Session, "configId": offered.Options[i].ID, "value": next.Value})
	case next.Category == modelOption:
		request(step, setModel, map[string]string{"sessionId": d.state.Session, "modelId": next.Value})
	default:
		d.optionSet(step, message{Error: &sdk.RequestError{Message: "it has no such setting for this model"}})
	}
}

func (d *Driver) optionSet(step *driver.Step, in message) {
	made, title := d.state.Options[0], d.task.Provider.Title()
	d.state.Options = d.state.Options[1:]
	if in.Error != nil && made.Category == modelOption {
		d.state.End(api.Errorf(api.CodeModelNotFound, "%s did not take the model %q (%s); choose another with %s", title, made.Value, describe(*in.Error), d.task.Key("model")))
		return
	}
	if in.Error != nil {
		step.Warnf("%s did not take the effort %q: %s", title, made.Value, describe(*in.Error))
	}
	d.setNext(step, in.Result)
}

// prompt carries what the protocol has no other place for: the project's rules, and the answer's schema.
func (d *Driver) prompt(step *driver.Step) {
	text := d.task.Prompt
	// An agent runs, or drops, what it takes for one of its commands. A space would be skipped.
	if start := strings.TrimLeftFunc(text, func(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' }); strings.HasPrefix(start, "/") || strings.HasPrefix(start, "$") {
		text = "\u200b" + text
	}
	blocks := []sdk.ContentBlock{sdk.TextBlock(text)}
	for _, image := range d.task.Images {
		blocks = append(blocks, sdk.ImageBlock(base64.StdEncoding.EncodeToString(image.Data), image.MediaType))
	}
	if rules := d.task.Instructions(); rules != "" && d.task.Session == "" {
		blocks = append(blocks, sdk.TextBlock(rules))
	}
	if d.task.Schema != nil {
		blocks = append(blocks, sdk.TextBlock("\n\nYour last message must be only JSON, with no code fence, that conforms to this JSON Schema:\n"+string(d.task.Schema)))
	}
	d.state.Prompted = true
	request(step, sdk.AgentMethodSessionPrompt, sdk.PromptRequest{SessionId: sdk.SessionId(d.state.Session), Prompt: blocks})
}
