package mcp

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"reflect"
	"strconv"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/leases"
	"github.com/firefly-bridge/firefly/pkg/internal/hostproto"
)

const defaultPage = 20

func (s *Server) call(ctx context.Context, t *tool, request *mcp.CallToolRequest) *mcp.CallToolResult {
	result, err := s.answer(ctx, t, request)
	if err == nil {
		return result
	}
	refusal := *api.AsError(err)
	if _, onStdio := leases.FromContext(ctx); onStdio && refusal.Code == api.CodeForbidden {
		refusal.Message += ". This host has no token: its owner gives those flags to `firefly mcp`"
	}
	return hostproto.Refusal(&refusal)
}

func (s *Server) answer(ctx context.Context, t *tool, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	args, err := readArguments(request.Params.Arguments)
	if err != nil {
		return nil, err
	}
	var offset int
	if t.reads() {
		if offset, err = args.takeOffset(); err != nil {
			return nil, err
		}
	}
	var answer json.RawMessage
	switch {
	case t.pages():
		answer, err = s.page(ctx, t, args)
	case t.waits():
		answer, err = s.wait(ctx, t, args, request)
	default:
		answer, err = s.invoke(ctx, t, args)
	}
	if err != nil {
		return nil, err
	}
	if t.Out == reflect.TypeFor[api.HostClaim]() {
		return claimResult(answer)
	}
	answer, err = fit(answer, offset, t.reads())
	return result(answer), err
}

func result(answer json.RawMessage, more ...mcp.Content) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: append([]mcp.Content{&mcp.TextContent{Text: string(answer)}}, more...), StructuredContent: answer}
}

// claimResult is never cut, since it is the work itself and is handed out once.
// Its images become MCP's, which a model can see.
func claimResult(answer json.RawMessage) (*mcp.CallToolResult, error) {
	var claim api.HostClaim
	if err := json.Unmarshal(answer, &claim); err != nil {
		return nil, err
	}
	var images []mcp.Content
	for _, image := range claim.Images {
		data, err := base64.StdEncoding.DecodeString(image.Data)
		if err != nil {
			return nil, err
		}
		images = append(images, &mcp.ImageContent{MIMEType: image.MediaType, Data: data})
	}
	claim.Images = nil
	return result(encode(claim), images...), nil
}

func readArguments(raw json.RawMessage) (arguments, error) {
	var given arguments
	if len(raw) > 0 && json.Unmarshal(raw, &given) != nil {
		return nil, api.Errorf(api.CodeInvalidRequest, "the arguments must be a JSON object")
	}
	args := arguments{}
	for name, value := range given {
		// Models often write null for what they leave out.
		if string(value) != "null" {
			args[name] = value
		}
	}
	return args, nil
}

func (a arguments) takeOffset() (int, error) {
	offset, err := strconv.Atoi(cmp.Or(a.text(offsetArgument), "0"))
	if err != nil || offset < 0 {
		return 0, api.Errorf(api.CodeInvalidRequest, "%s must be the number that the cut text gave", offsetArgument).WithParam(offsetArgument)
	}
	delete(a, offsetArgument)
	return offset, nil
}

// page asks for fewer items until they fit, so that the cursor stays the twin's own and nothing is skipped.
func (s *Server) page(ctx context.Context, t *tool, args arguments) (json.RawMessage, error) {
	if limit := args.text(limitArgument); limit == "" || limit == "0" {
		args[limitArgument] = encode(defaultPage)
	}
	for {
		answer, err := s.invoke(ctx, t, args)
		var list api.List[json.RawMessage]
		if err != nil || len(answer) <= maxResultBytes || json.Unmarshal(answer, &list) != nil || len(list.Data) <= 1 {
			return answer, err
		}
		fitting, size := 0, 0
		for _, item := range list.Data[:len(list.Data)-1] {
			if size += len(item); size < maxResultBytes {
				fitting++
			}
		}
		args[limitArgument] = encode(max(fitting, 1))
	}
}
