package bus

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/suite"
)

const messagesRoute = "/v1/bridge/bus/runs/run/messages"

func TestAgentsAndOperatorExchangeMessages(t *testing.T) {
	t.Parallel()
	c := newCrew(t, "")
	web, web2 := c.launch("web", "local"), c.launch("web2", "local")
	suite.Eventually(t, "web to know its peer", func() bool { return len(web.call("peers").Data) == 1 })

	const hostile = "a 'b' \"c\"; $(touch x) #{pane_id}\r\n\x1b[31m né 雪 <b>\n"
	first := web.send("k1", "web2", hostile)
	c.awaitStates("on_node")
	if again := web.send("k1", "web2", hostile); again.Message.ID != first.Message.ID {
		t.Errorf("the receipts are %+v and %+v", first, again)
	}
	wantCode(t, web.try("k1", "web2", "other"), api.CodeIdempotencyConflict)
	letter := web2.take()
	if letter.Text != hostile || letter.SenderName != "web" || letter.MessageID != first.Message.ID {
		t.Errorf("web2 read %+v", letter)
	}
	web2.send("k1", web.id, "seen", "--recipient", "operator", "--reply-to", letter.MessageID)
	if reply := web.take(); reply.ReplyTo != letter.MessageID {
		t.Errorf("web read %+v", reply)
	}
	c.awaitStates("read read queued")
	if shown := c.Run(t, "bus", "messages", "--run", "run", "--mark-read"); strings.Contains(shown, "\x1b") || !strings.Contains(shown, "→ operator: read") {
		t.Errorf("the operator saw %q", shown)
	}

	c.Run(t, "agent", "stop", "web")
	assert.Mentions(t, c.Try(t, "bus", "send", "--run", "run", "--recipient", "web2,web", "hello").Stderr, "web has ended")
	wantCode(t, web2.send("k2", "web", "hello"), api.CodeRecipientEnded)
	assert.Mentions(t, c.Try(t, "bus", "send", "--run", "run", "--recipient", "web2", "hello").Stderr, "woke nobody")
	if got := web2.take(); got.SenderName != api.Operator || len(web2.call("list").Data) != 0 {
		t.Errorf("web2 read %+v, and has more", got)
	}
	c.awaitStates("read read read read")
	wantAllOnRecord(t, c)
}

// wantAllOnRecord looks for an exchange, in which one of two agents was stopped, in each view of the service.
func wantAllOnRecord(t *testing.T, c *crew) {
	t.Helper()
	owner := c.Token(t, api.ScopeOwner)
	const events = "/v1/bridge/events?after=oldest&stored=true"
	assert.Mentions(t, c.Do(t, http.MethodGet, events, owner, nil).Body,
		`"agent.profile"`, `"agent.state"`, `"bus.run"`, `"bus.message"`, `"bus.delivery"`, `"bus.refusal"`)
	if seen := c.Do(t, http.MethodGet, events, c.Token(t, api.ScopeJobsRead), nil).Body; strings.Contains(seen, `"agent.`) || strings.Contains(seen, `"bus.`) {
		t.Errorf("a token for jobs is told:\n%s", seen)
	}
	assert.Mentions(t, c.Run(t, "audit", "export"), `"agent_profile.add"`, `"agent.launch"`, `"agent.state"`, `"bus.send"`, `"bus.delivery"`, `"bus.refuse"`, "né 雪")
	assert.Mentions(t, c.Do(t, http.MethodGet, "/metrics", owner, nil).Body, `firefly_agents{state="running"} 1`, `firefly_agents{state="stopped"} 1`,
		`firefly_agent_activity{activity="unknown"} 1`, `firefly_bus_deliveries{state="read"} 3`)
	call := suite.Object{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": suite.Object{"name": "bridge_bus_messages", "arguments": suite.Object{"id": "run"}}}
	assert.Mentions(t, c.Do(t, http.MethodPost, "/mcp", owner, call, "Accept", "application/json, text/event-stream").Body, "né 雪")

	for _, dir := range []string{c.StateDir(), filepath.Dir(c.ControlSocket())} {
		if mode := must(os.Stat(dir))(t).Mode().Perm(); mode != 0o700 {
			t.Errorf("%s is open to other accounts: %v", dir, mode)
		}
	}
}

func TestRefusalsAreLocalOrKeptApart(t *testing.T) {
	t.Parallel()
	c := newCrew(t, "")
	web := c.launch("web", "local")
	for _, body := range []string{"", "hello", `{"text":" "}`, `{"text":1}`, `{"text":"a","to":"b"}`, "{\"text\":\"caf\xe9\"}"} {
		wantCode(t, web.pipe(body, "send", "--recipient", "operator"), api.CodeInvalidRequest)
	}
	wantCode(t, web.try("long", "operator", strings.Repeat("x", 8193)), api.CodeLimitExceeded)
	if got := web.send("longest", "operator", strings.Repeat("\x1b", 8192)); got.State != "stored" {
		t.Errorf("a text at the limit gives %+v", got.Error)
	}

	// What an agent puts in its outbox by hand must not block what it sends.
	outbox := filepath.Join(filepath.Dir(web.tool), "outbox")
	junk := func(n int) string { return filepath.Join(outbox, fmt.Sprintf("%019d.junk", n)) }
	for _, err := range []error{os.WriteFile(junk(1), []byte("{"), 0o600), syscall.Mkfifo(junk(2), 0o600), os.Symlink(c.ConfigFile(), junk(3))} {
		if err != nil {
			t.Fatal(err)
		}
	}
	wantCode(t, web.send("direct", "web", "x", "--delivery", "direct"), api.CodeDirectUnavailable)
	wantCode(t, web.send("reply", "web", "x", "--reply-to", "msg_none"), api.CodeNotFound)
	for i := range 13 {
		wantCode(t, web.send(fmt.Sprint("k", i), "stranger", fmt.Sprint("text ", i)), api.CodeNotFound)
	}
	wantCode(t, web.try("k0", "operator", "text 0"), api.CodeIdempotencyConflict)

	var sizes []int
	for page := web.call("rejects"); ; page = web.call("rejects", "--after", page.NextCursor) {
		if sizes = append(sizes, len(page.Data)); page.NextCursor == "" {
			break
		}
	}
	refusals := must(c.Client.Agent(t.Context(), "web"))(t).Mailbox.Refusals
	if fmt.Sprint(sizes) != "[8 8 2]" || len(refusals) != 16 || refusals[0].ID != "k12" || web.call("rejected", "k3").Text != "text 3" || len(c.messages()) != 1 {
		t.Errorf("the pages hold %v refusals, and the controller shows %+v", sizes, refusals)
	}
}

func TestFullInboxHoldsMessagesInOrder(t *testing.T) {
	t.Parallel()
	c := newCrew(t, "inbox_messages = 9\nbus_backlog = 1\noutbox_messages = 1")
	from, to := c.launch("from", "local"), c.launch("to", "local")
	for i := range 9 {
		from.send(fmt.Sprint("k", i), "to", fmt.Sprint(i))
		c.awaitStates(strings.TrimSpace(strings.Repeat("on_node ", i+1)))
	}
	assert.Mentions(t, from.send("k9", "to", "9").Message.Deliveries[0].Detail, "limits.inbox_messages")
	suite.Eventually(t, "the backlog to be reported", func() bool { return strings.Contains(from.try("k10", "to", "10").Detail, "limits.bus_backlog") })
	wantCode(t, from.try("k11", "to", "11"), api.CodeQueueFull)
	assert.Mentions(t, c.Run(t, "agent", "list"), "full")
	if first := to.call("list"); len(first.Data) != 8 || len(to.call("list", "--after", first.NextCursor).Data) != 1 {
		t.Errorf("the first page is %+v", first)
	}
	for i := range 11 {
		if got := to.take().Text; got != fmt.Sprint(i) {
			t.Fatalf("letter %d is %q", i, got)
		}
	}
}

func TestRevokedOutboxStaysOnTheNodeForTheOwner(t *testing.T) {
	t.Parallel()
	c := newCrew(t, "")
	token := c.Run(t, "token", "create", "launcher", "--scope", "agents:execute,bus:send")
	web := c.launch("web", "local", token)
	web.send("before", "operator", "allowed")
	c.Run(t, "token", "revoke", "launcher")
	suite.Eventually(t, "the lapse to be reported", func() bool {
		return strings.Contains(web.try("after", "operator", "too late").Detail, "no longer send")
	})

	c.Run(t, "agent", "reconcile", "web")
	c.Kill(t, suite.Daemon)
	c.Run(t, "bus", "send", "--run", "run", "--recipient", "web", "still received")
	web.take()
	c.awaitStates("queued read")
	assert.Mentions(t, c.Run(t, "bus", "outbox", "--run", "run", "web"), "too late")
	c.Do(t, http.MethodGet, "/v1/bridge/bus/runs/run/outboxes/web", c.Token(t, api.ScopeBusRead), nil).WantError(t, api.CodeForbidden)
}

func TestGrantEndsWithItsTokenUnlessTheOwnerLaunched(t *testing.T) {
	t.Parallel()
	c := newCrew(t, "")
	owned := c.launch("owned", "local", c.Run(t, "token", "create", "sign-in", "--scope", "owner"))
	brief := c.launch("brief", "local", c.Run(t, "token", "create", "brief", "--scope", "agents:execute,bus:send", "--expires", "5s"))
	c.Run(t, "token", "revoke", "sign-in")
	suite.Eventually(t, "the grant to expire", func() bool {
		return strings.Contains(must(c.Client.Agent(t.Context(), brief.id))(t).Grant.Lapsed, "expired")
	})
	suite.Eventually(t, "the lapse to be reported", func() bool { return strings.Contains(brief.try("k", "operator", "too late").Detail, "expired") })
	assert.Mentions(t, c.Run(t, "bus", "outbox", "--run", "run", "brief"), "too late")
	owned.send("k", "operator", "still allowed")
	if stored := c.messages(); len(stored) != 1 || stored[0].Sender != owned.id {
		t.Errorf("the run has %+v", stored)
	}
}

func TestNodeRestrictionCoversEveryParticipant(t *testing.T) {
	t.Parallel()
	c := newCrew(t, "")
	c.AddNode(t, "far")
	token := c.Run(t, "token", "create", "near", "--scope", "agents:execute,bus:send,bus:read", "--node", "local")
	near, far := c.launch("near", "local", token), c.launch("far", "far")
	far.send("k", "near", "from afar")
	wantCode(t, near.send("k", "far", "x"), api.CodeForbidden)
	near.send("k2", "operator", "nearby")

	c.Do(t, http.MethodPost, messagesRoute, token, suite.Object{"recipients": []string{"far"}, "text": "x"}).WantError(t, api.CodeForbidden)
	c.Do(t, http.MethodPost, "/v1/bridge/bus/runs/run/close", token, nil).WantError(t, api.CodeForbidden)
	for _, path := range []string{messagesRoute, "/v1/bridge/events?after=oldest&stored=true"} {
		if body := c.Do(t, http.MethodGet, path, token, nil).Body; strings.Contains(body, far.id) || !strings.Contains(body, near.id) {
			t.Errorf("%s shows the token:\n%s", path, body)
		}
	}
}

func TestArchivingResumesAndAnExportComesBack(t *testing.T) {
	t.Parallel()
	c := newCrew(t, "node_spools = 1")
	node := c.AddNode(t, "far")
	near := c.launch("near", "local")
	c.launch("far", "far")
	near.send("k", "far", "né\nline")
	c.awaitStates("on_node")
	refused := func(want string, args ...string) {
		t.Helper()
		assert.Mentions(t, c.Try(t, args...).Stderr, want)
	}
	refused("bus run close", "bus", "run", "archive", "run")
	c.Run(t, "bus", "run", "close", "run")
	wantCode(t, near.send("late", "far", "x"), api.CodeRunClosed)
	refused("agent stop", "bus", "run", "archive", "run")
	c.Run(t, "agent", "stop", "near", "far")

	node.Cut(t)
	refused("archive the run again", "bus", "run", "archive", "run")
	assert.Mentions(t, c.Run(t, "bus", "run", "list"), "archiving")
	node.Mend(t)
	node.Await(t, api.NodeConnected)
	assert.Mentions(t, c.Run(t, "bus", "run", "archive", "run"), "archived")

	exported, file := c.Run(t, "bus", "export", "run"), filepath.Join(t.TempDir(), "run.jsonl")
	save := func(text string) {
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	header, _, _ := strings.Cut(exported, "\n")
	save(header)
	refused("has 0 messages", "bus", "import", file)
	save("\ufeff" + strings.ReplaceAll(exported, "\n", "\r\n\r\n"))
	assert.Mentions(t, c.Run(t, "bus", "messages", "--run", c.Run(t, "bus", "import", file)), "né", "far: on_node")

	// The name and the node's one spool are free again.
	c.Run(t, "bus", "run", "create", "run")
	c.launch("near", "local")
	c.Run(t, "audit", "verify")
}
