package claude

import (
	"encoding/json"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/claude/streamjson"
)

type object = map[string]any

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
