package mcp

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
)

// arguments are those of one call, by name.
type arguments map[string]json.RawMessage

// text is an argument as it would be written in a URL. It is empty if absent.
func (a arguments) text(name string) string {
	var text string
	if json.Unmarshal(a[name], &text) != nil {
		return string(a[name])
	}
	return text
}

// request is the REST request that the arguments stand for. One that the twin does
// not know is sent along too, for the twin to refuse.
func (t *tool) request(ctx context.Context, args arguments) (*http.Request, error) {
	path, query, header, body := t.twin.Path, url.Values{}, http.Header{}, arguments{}
	for name, parameter := range t.parameters {
		switch value := args.text(name); {
		case parameter.In == "path" && value == "":
			return nil, api.Errorf(api.CodeInvalidRequest, "the argument %s is required", name).WithParam(name)
		case parameter.In == "path":
			// Dots too are escaped, since ".." would be another route.
			path = strings.Replace(path, "{"+parameter.Name+"}", strings.ReplaceAll(url.PathEscape(value), ".", "%2E"), 1)
		case value == "":
		case parameter.In == "header":
			header.Set(parameter.Name, value)
		default:
			query.Set(parameter.Name, value)
		}
	}
	for name, value := range args {
		switch {
		case t.parameters[name] != nil:
		case t.twin.RequestBody != nil:
			body[name] = value
		default:
			query.Set(name, args.text(name))
		}
	}
	var content []byte
	if t.twin.RequestBody != nil {
		content = encode(body)
	}
	request, err := http.NewRequestWithContext(ctx, t.twin.Method, path+"?"+query.Encode(), bytes.NewReader(content))
	if err == nil {
		request.Header = header
	}
	return request, err
}

// invoke runs the tool's twin, and returns the body of its answer.
func (s *Server) invoke(ctx context.Context, t *tool, args arguments) (json.RawMessage, error) {
	request, err := t.request(ctx, args)
	if err != nil {
		return nil, err
	}
	answer := &recorder{header: http.Header{}}
	s.rest.ServeHTTP(answer, request)
	if answer.status == t.twin.DefaultStatus {
		return bytes.TrimSpace(answer.Bytes()), nil
	}
	var refusal api.ErrorResponse
	if json.Unmarshal(answer.Bytes(), &refusal) != nil || refusal.Error == nil {
		return nil, fmt.Errorf("%s answered with status %d", t.Route, answer.status)
	}
	return nil, refusal.Error
}

// recorder keeps an answer in memory.
type recorder struct {
	bytes.Buffer
	header http.Header
	status int
}

func (r *recorder) Header() http.Header    { return r.header }
func (r *recorder) WriteHeader(status int) { r.status = status }
