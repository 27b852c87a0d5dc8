package upgrade

import (
	"cmp"
	"crypto/sha256"
	"database/sql"
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	_ "github.com/mattn/go-sqlite3"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

// keyedRequest is a request that takes an idempotency key. In its texts, $HOME is a git
// checkout, $MARKER a prompt that the model answers, and $KEY the ID of what the request with that key made.
type keyedRequest struct {
	key, route string
	// parent is the route's {id}.
	parent string
	// body is written exactly as the release encodes it to hash it.
	body string
	// hashed is what the release hashes, where that is not the body alone. $BODY stands for the body.
	hashed string
	// unreleased marks an operation that no release has yet.
	unreleased bool
}

// keyedRequests has each operation with the fewest fields that it takes, and with all that it
// had when it was released. Never edit one: users' databases hold such hashes.
func keyedRequests() []keyedRequest {
	const (
		bridge  = "/v1/bridge"
		never   = `"0001-01-01T00:00:00Z"`
		once    = `"2026-01-02T03:04:05.5Z"`
		argv    = `"argv":["/bin/sh","-c","echo \"$FIREFLY_AGENT_TOOL\" | tee \"$HOME/tool-$FIREFLY_AGENT_ID\"; exec sleep 3600"]`
		message = `"messages":[{"role":"user","content":"$MARKER"}]`
	)
	return []keyedRequest{
		{key: "node", route: bridge + "/nodes", body: `{"name":"far","ssh":"far"}`},
		{key: "node_full", route: bridge + "/nodes", body: `{"name":"farther","ssh":"far","auth_sock":"$HOME/agent.sock"}`},
		{key: "token", route: bridge + "/tokens", body: `{"name":"few"}`},
		{key: "token_full", route: bridge + "/tokens", body: `{"name":"all","scopes":["infer"],"profiles":["codex"],"nodes":["local"],"expires_in_seconds":3600}`},
		{key: "job", route: bridge + "/jobs", body: `{"prompt":"$MARKER \u003cé\u003e"}`},
		{key: "job_full", route: bridge + "/jobs", body: `{"prompt":"$MARKER","profile":"codex","name":"all","execution":"agent",` +
			`"workspace":"$HOME","worktree":true,"base":"main","node":"local","timeout_seconds":600}`},
		{key: "follow_up", route: bridge + "/jobs/{id}/messages", parent: "$job", body: `{"prompt":"more"}`, hashed: `["$job","more"]`},
		{key: "template", route: bridge + "/templates", body: `{"name":"few","source":"steps = [{id = 'a', prompt = '$MARKER'}]"}`},
		{key: "template_full", route: bridge + "/templates", body: `{"name":"all","source":"steps = [{id = 'a', prompt = '{{input.a}} {{input.b}}'}]","file":"all.toml"}`},
		{key: "workflow", route: bridge + "/workflows", body: `{"template":"few"}`},
		{key: "workflow_full", route: bridge + "/workflows", body: `{"template":"all","inputs":{"a":"$MARKER","b":""},"name":"flow","profile":"codex",` +
			`"workspace":"$HOME","worktree":true,"base":"main","node":"local"}`},
		{key: "schedule", route: bridge + "/schedules", body: `{"name":"later","cron":"0 0 1 1 *","time_zone":"UTC","job":{"prompt":"$MARKER"}}`, unreleased: true},
		{key: "run", route: bridge + "/bus/runs", body: `{"name":"crew"}`},
		{key: "profile", route: bridge + "/agent-profiles", body: `{"name":"few","adapter":"generic","workspace":"$HOME",` + argv + `}`},
		{key: "profile_full", route: bridge + "/agent-profiles", body: `{"name":"all","node":"local","adapter":"generic","workspace":"$HOME",` + argv + `,"track_updates":true}`},
		{key: "agent", route: bridge + "/agents", body: `{"profile":"few","run":"crew"}`},
		{key: "agent_full", route: bridge + "/agents", body: `{"profile":"all","run":"crew","name":"second","worktree":true}`},
		{key: "cli", route: bridge + "/cli-agents", body: `{"cli":"codex","workspace":"$HOME","node":"local","name":"third","worktree":true}`, unreleased: true},
		{key: "message", route: bridge + "/bus/runs/{id}/messages", parent: "$run", body: `{"recipients":["second"],"text":"hello"}`, hashed: `["$run",$BODY]`},
		{key: "message_full", route: bridge + "/bus/runs/{id}/messages", parent: "$run",
			body: `{"recipients":["second"],"text":"again","delivery":"inbox","reply_to":"$message"}`, hashed: `["$run",$BODY]`},
		{key: "import", route: bridge + "/bus/imports", body: `{"run":{"id":"","name":"few","state":"archived",` +
			`"members":[{"id":"","name":"","node":"","direct":false,"ended":false}],"messages":0,"unread":0,"created_at":` + never + `},` +
			`"messages":[{"id":"m","run":"","sender":"","sender_name":"","text":"","reply_to":"","delivery":"inbox",` +
			`"deliveries":[{"id":"","recipient":"","recipient_name":"","state":"read","updated_at":` + never + `}],"created_at":` + never + `}]}`},
		{key: "import_full", route: bridge + "/bus/imports", body: `{"run":{"id":"r","name":"all","state":"archived","imported":true,` +
			`"members":[{"id":"a","name":"ann","node":"local","direct":true,"ended":true}],"messages":1,"unread":1,"created_at":` + once + `},` +
			`"messages":[{"id":"n","run":"r","sender":"a","sender_name":"ann","text":"hi","reply_to":"m","delivery":"direct",` +
			`"deliveries":[{"id":"d","recipient":"a","recipient_name":"ann","state":"failed","detail":"why","updated_at":` + once + `}],"created_at":` + once + `}]}`},
		// The model APIs hash the bytes that were sent.
		{key: "chat", route: "/v1/chat/completions", body: `{ "model": "bridge/codex", ` + message + `}`},
		{key: "response", route: "/v1/responses", body: `{ "model": "bridge/codex", "input": "$MARKER"}`},
		{key: "anthropic", route: "/v1/messages", body: `{ "model": "bridge/codex", "max_tokens": 64, ` + message + `}`},
	}
}

// keyedCaller sends the keyed requests to a service, as its owner.
type keyedCaller struct {
	*suite.Suite
	// values are what the $ names stand for.
	values map[string]string
}

// newKeyedCaller starts a service on the programs in bin, with all that the requests refer to.
func newKeyedCaller(t *testing.T, bin string) keyedCaller {
	t.Helper()
	s := suite.Start(t, suite.Options{Bin: bin, Providers: []scripted.Provider{scripted.Codex}})
	s.StartNode(t, "far", suite.Options{})
	return keyedCaller{s, map[string]string{"HOME": newCheckout(t, s, "app"), "MARKER": s.Model.Script(scripted.Text("done")).Marker}}
}

var placeholder = regexp.MustCompile(`\$\w+`)

func (c keyedCaller) expand(text string) string {
	return placeholder.ReplaceAllStringFunc(text, func(name string) string { return cmp.Or(c.values[name[1:]], name) })
}

// send returns the status of the answer, and the ID of what the request made. It uses the
// control socket, as no token may add a node.
func (c keyedCaller) send(t *testing.T, r keyedRequest) (status int, id string) {
	t.Helper()
	path := strings.Replace(r.route, "{id}", c.expand(r.parent), 1)
	response := c.DoAsOwner(t, http.MethodPost, path, c.expand(r.body), api.HeaderIdempotencyKey, r.key)
	if response.Status >= http.StatusBadRequest {
		t.Logf("the request %s got %s", r.key, response.Body)
	}
	var made struct{ ID, Name string }
	response.Decode(t, &made)
	return response.Status, cmp.Or(made.ID, made.Name)
}

// sendAll makes every request, and notes what each made.
func (c keyedCaller) sendAll(t *testing.T) {
	t.Helper()
	for _, r := range keyedRequests() {
		if r.unreleased && c.Bin != suite.BinDir() {
			continue
		}
		status, id := c.send(t, r)
		if status >= http.StatusBadRequest || id == "" {
			t.Fatalf("the request %s got the status %d and the ID %q", r.key, status, id)
		}
		c.values[r.key] = id
	}
	c.values["from_agent"] = c.sendAsAgent(t)
}

func (c keyedCaller) sendAsAgent(t *testing.T) string {
	t.Helper()
	return awaitAgent(t, c.values["HOME"], c.values["agent"]).send(t, "from_agent", "second", "hello")
}

func (c keyedCaller) wantHash(t *testing.T, key, of string) {
	t.Helper()
	db, err := sql.Open("sqlite3", "file:"+filepath.Join(c.StateDir(), "firefly.db")+"?mode=ro")
	assert.NoError(t, err)
	defer db.Close()
	var stored string
	assert.NoError(t, db.QueryRowContext(t.Context(), "SELECT body_hash FROM idempotency_keys WHERE name = ?", key).Scan(&stored))
	if stored != fmt.Sprintf("%x", sha256.Sum256([]byte(of))) {
		t.Errorf("the request %s is not hashed as %s, so its repeat after an upgrade would be refused as a conflict", key, of)
	}
}

// keyedRoutes lists the operations that the service's OpenAPI document gives a key.
func (c keyedCaller) keyedRoutes(t *testing.T) (routes []string) {
	t.Helper()
	type parameter struct{ Name string }
	var document struct {
		Paths map[string]map[string]struct{ Parameters []parameter }
	}
	c.DoAsOwner(t, http.MethodGet, "/v1/bridge/openapi.json", nil).Decode(t, &document)
	for route, methods := range document.Paths {
		for _, operation := range methods {
			if slices.Contains(operation.Parameters, parameter{api.HeaderIdempotencyKey}) {
				routes = append(routes, route)
			}
		}
	}
	if len(routes) == 0 {
		t.Fatal("the OpenAPI document gives no operation a key")
	}
	return routes
}

func TestKeyedRequestsAreHashedAsTheyWereReleased(t *testing.T) {
	t.Parallel()
	c := newKeyedCaller(t, suite.BinDir())
	for _, route := range c.keyedRoutes(t) {
		if !slices.ContainsFunc(keyedRequests(), func(r keyedRequest) bool { return r.route == route }) {
			t.Errorf("%s takes a key; add a request for it to keyedRequests", route)
		}
	}
	c.sendAll(t)
	for _, r := range keyedRequests() {
		c.wantHash(t, r.key, c.expand(strings.Replace(cmp.Or(r.hashed, "$BODY"), "$BODY", r.body, 1)))
	}
	c.wantHash(t, "from_agent", `{"recipients":["second"],"text":"hello","delivery":"inbox"}`)
}
