package doctor

import (
	"net"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/spawnerproto"
)

func expect(t *testing.T, got check, want state, mentions ...string) {
	t.Helper()
	if got.State != want || want != passed && got.Fix == "" {
		t.Errorf("got %+v, want %s, with a fix unless it passed", got, want)
	}
	for _, text := range mentions {
		if !strings.Contains(got.Detail+"\n"+got.Fix, text) {
			t.Errorf("%+v does not mention %q", got, text)
		}
	}
}

func TestPortCheckSaysWhyNoneIsHeld(t *testing.T) {
	other, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	listen := []string{other.Addr().String()}
	expect(t, portCheck(t.Context(), nil, listen, true), failed, listen[0]+" is taken", "`listen`", "firefly reload")
	_ = other.Close()
	expect(t, portCheck(t.Context(), nil, listen, true), failed, "is free", "firefly reload")

	elsewhere := []string{"http://127.0.0.1:1"}
	expect(t, portCheck(t.Context(), elsewhere, listen, true), warned, "firefly reload")
	expect(t, portCheck(t.Context(), elsewhere, listen, false), passed) // serve --listen
	expect(t, portCheck(t.Context(), []string{"http://" + listen[0]}, listen, true), passed)
}

func TestALimitThatCannotBeEnforcedFails(t *testing.T) {
	limited := config.Config{Profiles: map[string]config.Profile{"codex": {Enabled: true, MemoryMax: 1 << 30, TasksMax: 100}}}
	none, some := spawnerproto.Status{NoCgroup: "no manager"}, spawnerproto.Status{Cgroup: "/pool", Controllers: []string{"pids"}}
	expect(t, judgeCgroups(none, config.Config{}), warned, "no manager")
	expect(t, judgeCgroups(none, limited), failed, "profiles.codex.memory_max, profiles.codex.tasks_max", "systemctl --user start")
	expect(t, judgeCgroups(some, limited), failed, "enforce profiles.codex.memory_max\n", "Delegate=")
	expect(t, judgeCgroups(some, config.Config{}), passed, "pids")
}

func TestUnits(t *testing.T) {
	expect(t, unitChecks([]unit{{"a.socket", "active", "listening"}, {"a.service", "inactive", "dead"}})[0], passed)
	expect(t, unitChecks([]unit{{"a.socket", "inactive", "dead"}})[0], failed, "a.socket", "start firefly")
	expect(t, unitChecks([]unit{{"a.service", "failed", "failed"}})[0], failed, "journalctl --user -u a.service")
	expect(t, unitChecks([]unit{{"a.service", "activating", "auto-restart"}})[0], failed, "keeps failing")
}

func TestGitAndDatabase(t *testing.T) {
	expect(t, judgeGit("git version 2.30.2"), warned, "2.34")
	expect(t, judgeGit("git version 2.34.1"), passed)
	expect(t, judgeGit("git version 3.0.0"), passed)
	expect(t, judgeDatabase(api.DatabaseReport{Problem: "page 7 is never used", FreeBytes: 1 << 40}), failed, "page 7")
	expect(t, judgeDatabase(api.DatabaseReport{FreeBytes: 3 << 19}), warned, "1.5MiB")
}
