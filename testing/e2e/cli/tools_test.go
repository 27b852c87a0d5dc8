package cli

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/suite"
)

// twin is a REST operation, as the OpenAPI document describes it.
type twin struct {
	method, path string
	OperationID  string
	RequestBody  *json.RawMessage
}

func twins(t *testing.T, s *suite.Suite, token string) map[string]twin {
	t.Helper()
	var document struct{ Paths map[string]map[string]twin }
	s.Do(t, http.MethodGet, "/v1/bridge/openapi.json", token, nil).Decode(t, &document)
	byTool := map[string]twin{}
	for path, methods := range document.Paths {
		for method, operation := range methods {
			operation.method, operation.path = strings.ToUpper(method), path
			byTool["bridge_"+operation.OperationID] = operation
		}
	}
	return byTool
}

// refusal sends the arguments over REST, and returns the code of the error, if any.
func (w twin) refusal(t *testing.T, s *suite.Suite, token string, arguments suite.Object) api.Code {
	t.Helper()
	path, query, fields := w.path, url.Values{}, suite.Object{}
	for name, value := range arguments {
		switch {
		case strings.Contains(path, "{"+name+"}"):
			path = strings.Replace(path, "{"+name+"}", fmt.Sprint(value), 1)
		case w.RequestBody != nil:
			fields[name] = value
		default:
			query.Set(name, fmt.Sprint(value))
		}
	}
	var body any
	if w.RequestBody != nil {
		body = fields
	}
	response := s.Do(t, w.method, path+"?"+query.Encode(), token, body)
	if response.Status < http.StatusBadRequest {
		return ""
	}
	var refused api.ErrorResponse
	response.Decode(t, &refused)
	return refused.Error.Code
}

func listTools(t *testing.T, s *session) map[string]*mcp.Tool {
	t.Helper()
	tools := map[string]*mcp.Tool{}
	for tool, err := range s.Tools(t.Context(), nil) {
		if err != nil {
			t.Fatal(err)
		}
		tools[tool.Name] = tool
	}
	return tools
}

// required adds a tool's required arguments to extra. Each is id, but for a name, which is
// new each time, so that what REST has created is not in the tool's way.
func required(tool *mcp.Tool, id string, extra suite.Object) suite.Object {
	arguments := suite.Object{}
	maps.Copy(arguments, extra)
	names, _ := tool.InputSchema.(suite.Object)["required"].([]any)
	for _, name := range names {
		if arguments[name.(string)] = id; name == "name" {
			arguments["name"] = "n" + strings.ToLower(rand.Text())
		}
	}
	return arguments
}

func conform(schema, value any) error {
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("tool.json", schema); err != nil {
		return err
	}
	compiled, err := compiler.Compile("tool.json")
	if err != nil {
		return err
	}
	return compiled.Validate(value)
}

// wantToolOutcome calls a tool, which must fail with the code or, given none, answer in its schema.
// It reports false where the tool was only refused a change that REST has just made.
func wantToolOutcome(t *testing.T, host *session, tool *mcp.Tool, arguments suite.Object, want api.Code) bool {
	t.Helper()
	answer, err := try[any](t.Context(), host, tool.Name, arguments)
	switch {
	case want != "":
		if !api.HasCode(err, want) {
			t.Errorf("%s %v: REST gives %q, the tool %v", tool.Name, arguments, want, err)
		}
	case err != nil && api.AsError(err).Type == api.TypeConflict && !tool.Annotations.ReadOnlyHint:
		return false
	default:
		if err := errors.Join(err, conform(tool.OutputSchema, answer)); err != nil {
			t.Errorf("%s %v: REST allows it, the tool gives %v", tool.Name, arguments, err)
		}
	}
	return true
}

func TestEveryToolRefusesWhatItsRESTTwinRefuses(t *testing.T) {
	t.Parallel()
	s := suite.Start(t, codexOnly())
	s.Run(t, "scheduler", "pause")
	// Only the owner and a watcher may know of this job. It has ended, so that the watcher does not wait for it.
	others := s.Run(t, "job", "submit", "--scratch", "not yours")
	s.Run(t, "job", "cancel", others)
	owner := s.Token(t, api.ScopeOwner)
	operations, tools := twins(t, s, owner), listTools(t, open(t, overHTTP(s, owner)))

	if tools["bridge_job_submit"] == nil || tools["bridge_token_create"] != nil {
		t.Errorf("the owner is offered %v", slices.Sorted(maps.Keys(tools)))
	}
	seen := map[api.Code]int{}
	for _, scope := range slices.DeleteFunc(api.Scopes(), func(s api.Scope) bool { return s == api.ScopeOwner }) {
		token := s.Token(t, scope)
		session := open(t, overHTTP(s, token))
		offered := listTools(t, session)
		for name, tool := range tools {
			for _, extra := range []suite.Object{nil, {"stat": "queued"}} {
				want := operations[name].refusal(t, s, token, required(tool, others, extra))
				if wantToolOutcome(t, session, tool, required(tool, others, extra), want) {
					seen[want]++
				}
				if want == "" && offered[name] == nil {
					t.Errorf("%s is not offered to %s, though REST allows it", name, scope)
				}
			}
		}
	}
	for _, code := range []api.Code{"", api.CodeForbidden, api.CodeNotFound, api.CodeInvalidRequest} {
		if seen[code] == 0 {
			t.Errorf("no call gave %q, only %v", code, slices.Collect(maps.Keys(seen)))
		}
	}
	s.Do(t, http.MethodPost, "/mcp", "", "{}").WantError(t, api.CodeInvalidToken)
	// Over TCP nobody can name their own authority.
	s.Do(t, http.MethodPost, "/v1/host/mcp", s.Token(t), "{}", "Firefly-Lease", "x", "Firefly-Scope", "owner").WantError(t, api.CodeUnsupportedEndpoint)
}

func TestResultsAreBoundedAndPagesSkipNothing(t *testing.T) {
	t.Parallel()
	options := codexOnly()
	options.Config = "[limits]\nrequest_body = \"1MiB\"\n"
	s := suite.Start(t, options)
	s.Run(t, "scheduler", "pause")
	host := open(t, overStdio(s, "--scope", "owner"))

	const jobs, bound = 120, 32 << 10
	for range jobs - 1 {
		if _, err := s.Client.SubmitJob(t.Context(), api.SubmitJob{Prompt: "x"}); err != nil {
			t.Fatal(err)
		}
	}
	large := suite.Object{"prompt": strings.Repeat("雪", 30_000), "name": nil, "idempotency_key": "k"}
	newest := call[api.Job](t, host, "bridge_job_submit", large)
	if again := call[api.Job](t, host, "bridge_job_submit", large); again.ID != newest.ID {
		t.Error("an idempotency key made a second job")
	}
	listed, pages := map[string]bool{}, 0
	for next := new(""); next != nil; pages++ {
		page := call[api.List[json.RawMessage]](t, host, "bridge_job_list", suite.Object{"limit": 1000, "after": *next})
		size := 0
		for _, job := range page.Data {
			listed[string(job)] = true
			size += len(job)
		}
		if next = page.NextCursor; size > bound {
			t.Errorf("a page holds %d bytes", size)
		}
	}
	if len(listed) != jobs || pages < 2 {
		t.Errorf("%d pages list %d jobs, want %d in several", pages, len(listed), jobs)
	}

	if job := call[api.Job](t, host, "bridge_job_wait", suite.Object{"id": newest.ID, "timeout_seconds": 1}); len(job.Prompt) > bound || !strings.Contains(job.Prompt, "text_offset=") {
		t.Errorf("the prompt came as %d bytes", len(job.Prompt))
	}
	wantRefusal(t, host, "bridge_job_wait", suite.Object{"id": newest.ID, "timeout_seconds": 601}, api.CodeInvalidRequest)
	wantRefusal(t, host, "bridge_job_get", suite.Object{"id": ".."}, api.CodeNotFound)
	wantRefusal(t, host, "bridge_job_get", nil, api.CodeInvalidRequest)
	wantRefusal(t, host, "bridge_job_submit", suite.Object{"prompt": strings.Repeat("x", 2<<20)}, api.CodeLimitExceeded)
	call[api.Status](t, host, "bridge_status", nil)
}
