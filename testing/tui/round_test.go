//go:build system

package tui_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
	"github.com/firefly-bridge/firefly/testing/tui"
)

func TestQuestionGoesRoundThreeRuntimesOnTwoNodes(t *testing.T) {
	t.Parallel()
	s := start(t, "")
	far := s.AddNode(t, "far", scripted.Claude)
	var ring []*agent
	for _, runtime := range tui.Latest() {
		place := placement{name: string(runtime.Adapter)}
		if runtime.Adapter == api.AdapterClaude {
			place.node, place.host = far.Name, far.Suite
		}
		ring = append(ring, launch(t, s, runtime, place))
	}

	// Each message tells its reader which hop it is. The last reader tells the operator.
	hops := []*agent{ring[0], ring[1], ring[2], ring[1], ring[0]}
	var replies sync.Map
	round := s.Model.ScriptFunc(func(request *scripted.Request) scripted.Reply {
		for i := len(hops) - 1; i >= 0 && len(request.Tools) > 0; i-- {
			hop := fmt.Sprint(" hop ", i)
			woken := slices.ContainsFunc(request.Messages, func(m scripted.Message) bool {
				return strings.Contains(m.Text, hop+"\n\n[End") && (i == 0 || strings.Contains(m.Text, "From your peer"))
			})
			if !woken {
				continue
			}
			if reply, first := replies.LoadAndDelete(i); first {
				return reply.(scripted.Reply)
			}
			break
		}
		return scripted.Text("Passed on.")
	})
	for i, hop := range hops {
		if i+1 < len(hops) {
			replies.Store(i, hop.sendByTool(t, hops[i+1].id, "direct", fmt.Sprint(round.Marker, " hop ", i+1)))
		} else {
			replies.Store(i, hop.sendByTool(t, api.Operator, "inbox", "The answer is 42."))
		}
	}
	ring[0].send(t, round.Marker+" hop 0")

	for i, hop := range hops {
		suite.Eventually(t, hop.name+" to pass it on", func() bool { return len(messages(t, s)) > i+1 })
		all := messages(t, s)
		hop.awaitFate(t, all[i].ID, api.DeliveryIncluded)
		if all[i+1].Sender != hop.id {
			t.Errorf("hop %d was made by %s", i, all[i+1].SenderName)
		}
	}
	if !slices.ContainsFunc(round.Requests(), func(request *scripted.Request) bool {
		return strings.Contains(request.System, `the agent "claude"`) && strings.Contains(request.System, ring[0].id)
	}) {
		t.Error("the last agent to be launched was not told of its peers")
	}
}

func TestTwoAgentsStopAnsweringEachOther(t *testing.T) {
	t.Parallel()
	s := start(t, "[limits]\ndirect_per_hour = 2\n")
	omp := tui.Latest()[1]
	ping, pong := launch(t, s, omp, placement{name: "ping"}), launch(t, s, omp, placement{name: "pong"})
	var toPing, toPong atomic.Pointer[scripted.Reply]
	rally := s.Model.ScriptFunc(func(request *scripted.Request) scripted.Reply {
		switch {
		case request.Last().Role == scripted.Returned:
			return scripted.Text("Sent.")
		case strings.Contains(request.System, `the agent "ping"`):
			return *toPong.Load()
		default:
			return *toPing.Load()
		}
	})
	toPong.Store(new(ping.sendByTool(t, pong.id, "direct", rally.Marker)))
	toPing.Store(new(pong.sendByTool(t, ping.id, "direct", rally.Marker)))
	ping.send(t, rally.Marker)

	const served = 1 + 2 + 2
	suite.Eventually(t, "the rally to reach its limit", func() bool { return len(messages(t, s)) > served })
	last := messages(t, s)[served].ID
	pong.awaitFate(t, last, api.DeliveryFailed)
	ping.awaitActivity(t, api.ActivityIdle)
	if detail := pong.fate(t, last).Detail; !strings.Contains(detail, "limits.direct_per_hour") || len(messages(t, s)) != served+1 {
		t.Errorf("the rally ended after %d messages, with %q", len(messages(t, s)), detail)
	}
}

// asksFirst returns the arguments with which a runtime asks before it acts. Codex does by default.
func asksFirst(runtime tui.Runtime) []string {
	return map[api.Adapter][]string{
		api.AdapterOMP:    {"--approval-mode", "always-ask"},
		api.AdapterClaude: {"--permission-mode", "default"},
	}[runtime.Adapter]
}

// The person at the terminal answers an approval, and nobody else.
func TestApprovalIsLeftToThePerson(t *testing.T) {
	for _, runtime := range tui.Latest() {
		t.Run(runtime.String(), func(t *testing.T) {
			t.Parallel()
			s := start(t, "")
			place, act := placement{name: "asker", args: asksFirst(runtime)}, scripted.Shell("touch approved")
			switch runtime.Adapter {
			case api.AdapterCodex:
				act = scripted.Call("exec_command", `{"cmd":"touch approved","sandbox_permissions":"require_escalated","justification":"May I?"}`)
			case api.AdapterOMP:
				act = scripted.Call("bash", `{"command":"touch approved"}`)
			default:
			}
			a := launch(t, s, runtime, place)
			work := script(s, a.sendByTool(t, api.Operator, "inbox", "Starting."), act, scripted.Text("Done."))
			a.send(t, work.Marker)
			work.request(t, 1)
			a.awaitActivity(t, api.ActivityNeedsInput)
			if work.count() != 2 {
				t.Error("the turn went on")
			}
			wantActivityPublished(t, a, api.ActivityNeedsInput)
			suite.Eventually(t, "the approval to be taken", func() bool {
				a.press(t, "\r")
				return work.count() > 2
			})
			a.awaitActivity(t, api.ActivityIdle)
		})
	}
}

func wantActivityPublished(t *testing.T, a *agent, activity api.Activity) {
	t.Helper()
	owner := a.Token(t, api.ScopeOwner)
	for text, want := range map[string]string{
		a.Run(t, "agent", "list"): string(activity),
		a.Do(t, http.MethodGet, "/v1/bridge/events?after=oldest&stored=true", owner, nil).Body: fmt.Sprintf(`"activity":%q`, activity),
		a.Do(t, http.MethodGet, "/metrics", owner, nil).Body:                                   fmt.Sprintf("firefly_agent_activity{activity=%q} 1", activity),
	} {
		if !strings.Contains(text, want) {
			t.Errorf("%s is missing from:\n%s", want, text)
		}
	}
}
