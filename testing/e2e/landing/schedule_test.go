package landing

import (
	"fmt"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/suite"
)

func (u user) awaitStart(name string, state api.StartState) (schedule api.Schedule) {
	u.t.Helper()
	suite.Eventually(u.t, name+" to have a start that is "+string(state), func() bool {
		var err error
		schedule, err = u.Client.Schedule(u.t.Context(), name)
		return err == nil && len(schedule.Starts) > 0 && schedule.Starts[0].State == state
	})
	return schedule
}

func TestScheduledJobStartsFromItsBranchAsThatThenIs(t *testing.T) {
	u := newProject(t, checkedBy("true"))
	agent := u.agent("cp later copy")
	assert.Mentions(t, u.sh("firefly job submit --at 1h --name night --worktree --land x"), "sch_", "only while this `firefly serve` lasts")
	u.sh("echo later > later; git add .; git commit -qm Later")
	assert.Mentions(t, u.sh("firefly job submit --at 4s --name night --worktree --land "+agent.Marker+"; firefly schedule pause night"), "replaces")
	u.sh("echo latest > later; git commit -qam Latest; git switch -qc elsewhere HEAD~2; firefly schedule resume night")
	u.Crash(t)
	u.Serve(t)
	if s := u.awaitStart("night", api.StartSucceeded); s.State != api.ScheduleEnded || len(s.Starts) != 1 || len(agent.prompts()) != 1 {
		t.Errorf("the schedule is %+v", s)
	}
	u.want("git show main:copy; ls; firefly schedule list | wc -l", "latest\nstory.txt\n2")
}

func TestScheduleThatKeepsFailingCallsForAttention(t *testing.T) {
	g := newGate(t)
	g.put(map[string]string{"../flow.toml": fmt.Sprintf(`steps = [{id = "a", run = %q}]`, atGate+"; false")})
	g.sh("firefly workflow start ../flow.toml --cron '0 3 1 1 *' --tz Europe/Paris --name yearly; firefly schedule run yearly")
	g.fails("firefly schedule run yearly", "has not ended")
	assert.Mentions(t, g.sh("firefly doctor || true"), "schedules")
	g.open()
	for range 2 {
		g.awaitStart("yearly", api.StartFailed)
		g.sh("firefly schedule run yearly")
	}
	if s := g.awaitStart("yearly", api.StartFailed); s.State != api.SchedulePaused || s.Branch != "main" {
		t.Errorf("the schedule is %+v", s)
	}
	assert.Mentions(t, g.sh("firefly attention"), "firefly schedule show")
	assert.Mentions(t, g.DoAsOwner(t, "GET", "/metrics", nil).Body, `firefly_schedule_starts_total{state="failed"} 3`, `firefly_schedules{state="paused"} 1`)
	assert.Mentions(t, g.sh("firefly schedule resume yearly; firefly schedule show yearly"), "active", "-01-01", "failed (command_failed); started by hand")
	g.want("firefly schedule remove yearly >/dev/null; firefly attention | grep -c schedule || true", "0")
}

func TestScheduleStopsWithItsCreatorsToken(t *testing.T) {
	u := newProject(t, "")
	token := u.sh("firefly token create app --scope jobs:submit,jobs:read 2>/dev/null")
	u.sh(fmt.Sprintf("FIREFLY_URL=%s FIREFLY_TOKEN=%s firefly job submit --scratch --at 1h --name later x; firefly token revoke app", u.URL, token))
	u.fails("firefly schedule run later", "was revoked")
	u.fails("firefly job submit --at 2020-01-01 x", "has passed")
}
