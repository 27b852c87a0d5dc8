package claude

import (
	"encoding/json"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/inference"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/inference/worker"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/provider/claude/streamjson"
)

const (
	serverName = "fn"
	toolPrefix = "mcp__" + serverName + "__"
	// structuredOutput is the tool through which Claude Code takes an answer with a schema.
	structuredOutput = "StructuredOutput"
)

// isReserved reports whether Claude Code would hide a function of this name, or add prompts of its own for it.
func isReserved(name string) bool {
	return name == "Agent" || name == "ToolSearch" || name == structuredOutput || strings.HasPrefix(name, toolPrefix)
}

type object = map[string]any

// tools lists the functions as an MCP server does. A schema becomes one more of
// them, as Claude Code itself would do, but its own would fix the process on that schema.
func tools(settings worker.Settings, names worker.Names) []object {
	all := make([]object, 0, len(settings.Functions)+1)
	add := func(name, description string, schema json.RawMessage) {
		all = append(all, object{
			"name": name, "description": description, "inputSchema": schema,
			"_meta": object{"anthropic/maxResultSizeChars": maxResultsInPlace, "anthropic/alwaysLoad": true},
		})
	}
	for _, function := range settings.Functions {
		add(names.Offered(function.Name), function.Description, worker.Parameters(function))
	}
	if settings.Schema != nil {
		add(structuredOutput, "Gives your final answer. You must end by calling this exactly once; an answer in plain text is discarded.", settings.Schema)
	}
	return all
}

// functionServer answers the MCP messages that Claude Code tunnels through its
// control requests. A call stays open until the caller brings its result.
type functionServer struct {
	write func(line any)
	tools []object
	// A call is answered once both the CLI's request and the caller's result are here.
	calls   map[string]openCall
	results map[string]object
}

type openCall struct {
	requestID string
	messageID json.RawMessage
}

func newFunctionServer(write func(any)) functionServer {
	return functionServer{write: write, calls: map[string]openCall{}, results: map[string]object{}}
}

func (f *functionServer) serve(requestID string, request streamjson.InboundRequest) {
	var message struct {
		ID     json.RawMessage `json:"id"`
		Method string          `json:"method"`
		Params struct {
			ProtocolVersion string `json:"protocolVersion"`
			Meta            struct {
				CallID string `json:"claudecode/toolUseId"`
			} `json:"_meta"`
		} `json:"params"`
	}
	if request.Subtype != "mcp_message" || json.Unmarshal(request.Message, &message) != nil {
		f.respond(streamjson.ControlResponse{Subtype: "error", RequestID: requestID, Error: "not available during inference"})
		return
	}
	call := openCall{requestID, message.ID}
	switch message.Method {
	case "initialize":
		f.reply(call, object{
			"protocolVersion": message.Params.ProtocolVersion,
			"capabilities":    object{"tools": object{}},
			"serverInfo":      object{"name": serverName, "version": "1"},
		})
	case "tools/list":
		f.reply(call, object{"tools": f.tools})
	case "tools/call":
		f.calls[message.Params.Meta.CallID] = call
		f.match(message.Params.Meta.CallID)
	default:
		f.reply(call, object{})
	}
}

// submit takes results that [fitsInPlace] has passed.
func (f *functionServer) submit(results []inference.Message) {
	for _, result := range results {
		f.results[result.CallID] = object{"content": blocks(result.Parts), "isError": result.Failed}
		f.match(result.CallID)
	}
}

func (f *functionServer) match(callID string) {
	call, open := f.calls[callID]
	result, known := f.results[callID]
	if open && known {
		delete(f.calls, callID)
		delete(f.results, callID)
		f.reply(call, result)
	}
}

func (f *functionServer) forgetCalls() {
	clear(f.calls)
	clear(f.results)
}

// reply answers a notification too, since its control request needs a response.
func (f *functionServer) reply(to openCall, result object) {
	if to.messageID == nil {
		to.messageID = json.RawMessage("0")
	}
	response := streamjson.ControlResponse{Subtype: "success", RequestID: to.requestID}
	body, err := json.Marshal(object{"mcp_response": object{"jsonrpc": "2.0", "id": to.messageID, "result": result}})
	if response.Response = body; err != nil {
		response.Subtype, response.Error = "error", err.Error()
	}
	f.respond(response)
}

func (f *functionServer) respond(response streamjson.ControlResponse) {
	f.write(streamjson.Control{Type: streamjson.TypeControlResponse, Response: &response})
}
