// Package hostproto is what "firefly mcp" and the daemon agree on beyond MCP.
//
// Its routes exist only on the control socket, whose callers are the owner
// already. So what a [Host] says of itself can only give authority up.
package hostproto

import (
	"encoding/json"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/buildinfo"
)

const (
	// ToolsPath is Streamable HTTP, with the authority that the [Host] names.
	ToolsPath = "/v1/host/mcp"
	// LeasePath holds the host's lease for as long as the answer to a POST stays open.
	LeasePath = "/v1/host/lease"

	// Principal owns the work of every stdio host, so that they share one queue.
	Principal = "mcp"

	leaseHeader   = "Firefly-Lease"
	scopeHeader   = "Firefly-Scope"
	profileHeader = "Firefly-Profile"
)

// Instructions tell a host's model what the tools are for.
const Instructions = "Firefly runs coding agents (Codex, Claude Code) as durable background jobs. " +
	"Queue work with bridge_job_submit, then call bridge_job_wait until the job has ended; its result is in the answer. " +
	"A job sees nothing of this conversation, so give it a complete prompt, and a workspace if it needs the project's files. " +
	"A name or a unique prefix stands for any ID."

// Host is one "firefly mcp" process.
type Host struct {
	// Lease is chosen by the host, and stays the same when it reconnects.
	Lease  string
	Scopes []api.Scope
	// Profiles restricts where its work may run. Empty means anywhere.
	Profiles []string
}

// Stamp marks a request as the host's.
func (h Host) Stamp(header http.Header) {
	header.Set(leaseHeader, h.Lease)
	for _, scope := range h.Scopes {
		header.Add(scopeHeader, string(scope))
	}
	for _, profile := range h.Profiles {
		header.Add(profileHeader, profile)
	}
}

// FromHeader returns the host that stamped a request.
func FromHeader(header http.Header) Host {
	host := Host{Lease: header.Get(leaseHeader), Profiles: header.Values(profileHeader)}
	for _, scope := range header.Values(scopeHeader) {
		host.Scopes = append(host.Scopes, api.Scope(scope))
	}
	return host
}

// NewServer returns an MCP server with Firefly's identity and no tools yet, the same on HTTP and on stdio.
func NewServer(instructions string) *mcp.Server {
	return mcp.NewServer(&mcp.Implementation{Name: api.ServiceName, Title: "Firefly", Version: buildinfo.Version}, &mcp.ServerOptions{
		Instructions: instructions,
		// Without this the SDK would announce logging and list changes, which a stateless server cannot send.
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}},
	})
}

// ToolList is the answer to tools/list. It depends on the caller's scopes, so nobody may share it.
func ToolList(tools []*mcp.Tool) *mcp.ListToolsResult {
	return &mcp.ListToolsResult{Tools: append([]*mcp.Tool{}, tools...), Cacheable: mcp.Cacheable{CacheScope: "private"}}
}

// Refusal is a failed call's result. Its text is REST's error body. It has no
// structured content, which clients would check against the tool's output schema.
func Refusal(err *api.Error) *mcp.CallToolResult {
	body, _ := json.Marshal(api.ErrorResponse{Error: err}) //nolint:errchkjson // strings and a time in range
	return &mcp.CallToolResult{IsError: true, Content: []mcp.Content{&mcp.TextContent{Text: string(body)}}}
}

// RefusalOf returns the error that result reports, or nil.
func RefusalOf(result *mcp.CallToolResult) *api.Error {
	var body api.ErrorResponse
	if result.IsError && len(result.Content) > 0 {
		if text, ok := result.Content[0].(*mcp.TextContent); ok && json.Unmarshal([]byte(text.Text), &body) == nil {
			return body.Error
		}
	}
	return nil
}
