//go:build system

package spawner_test

import (
	"os"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/spawnerproto"
	"github.com/firefly-bridge/firefly/testing/assert"
)

// These tests need -cgroups, and those named TestLimit the controllers too.

func TestEachWorkerHasACgroupThatGoesWithIt(t *testing.T) {
	m := newMachine(t)
	status, err := m.Status(m.ctx)
	assert.NoError(t, err)
	line := strings.TrimSpace(string(m.run(m.shell("grep ^0:: /proc/self/cgroup")).Stdout))
	_, name, inPool := strings.Cut(line, "/firefly-pool.service/")
	if _, err := os.Stat(status.Cgroup + "/" + name); !inPool || !strings.HasPrefix(name, "worker-") || !os.IsNotExist(err) {
		t.Errorf("the worker was in %q, for which stat now gives %v", line, err)
	}
}

func TestLimitOnMemoryKillsTheTreeAndIsReported(t *testing.T) {
	m := newMachine(t)
	bystander := m.spawn("bystander", m.shell("cat"))
	spec := m.shell("sleep 300 & head -c 200000000 /dev/zero | tail; sleep 300")
	spec.Limits.MemoryMax = 32 << 20
	exit := m.run(spec).Exit
	if exit.Failure("tail").Code != api.CodeOutOfMemory || exit.PeakMemory < 16<<20 || exit.PeakMemory > 33<<20 {
		t.Errorf("exit = %+v", exit)
	}
	m.send("bystander", 1, "alive\n")
	readLine(t, bystander)
}

func TestLimitOnTasksMakesForkFail(t *testing.T) {
	m := newMachine(t)
	spec := m.shell("for i in 1 2 3 4 5 6 7 8; do sleep 300 & echo $i; done")
	spec.Limits.TasksMax = 4
	result := m.run(spec)
	if string(result.Stdout) != "1\n2\n3\n" || !strings.Contains(result.Exit.Failure("sh").Message, "tasks_max") {
		t.Errorf("started %q, then %+v", result.Stdout, result.Exit)
	}
}

func TestLimitOnCPUThrottles(t *testing.T) {
	m := newMachine(t)
	spec := m.shell(`cd /sys/fs/cgroup$(sed -n 's/^0:://p' /proc/self/cgroup); cat cpu.max; while grep -q 'nr_throttled 0' cpu.stat; do :; done`)
	spec.Limits = spawnerproto.Limits{CPUQuota: 20}
	if result := m.run(spec); string(result.Stdout) != "20000 100000\n" || !result.Exit.Success() {
		t.Errorf("cpu.max = %q, then %+v", result.Stdout, result.Exit)
	}
}
