package main

import (
	"fmt"
	"os"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/firefly-bridge/firefly/testing/procs"
)

// proportionalMemory sums memory, counting once the pages that processes share.
// A process that has ended counts as nothing.
func proportionalMemory(processes []procs.Process) int {
	total := 0
	for _, p := range processes {
		if proc, err := procfs.NewProc(p.PID); err == nil {
			rollup, _ := proc.ProcSMapsRollup()
			total += int(rollup.Pss)
		}
	}
	return total
}

// cpuTime reads a process's CPU clock, which is finer than the ticks in /proc.
func cpuTime(p procs.Process) (time.Duration, error) {
	const schedulerClock = 2 // as clock_getcpuclockid(3) encodes it
	var now unix.Timespec
	err := unix.ClockGettime(int32(^p.PID<<3|schedulerClock), &now)
	return time.Duration(now.Nano()), err
}

// resetPeak makes [peakMemory] start again from the present.
func resetPeak(p procs.Process) error {
	return os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", p.PID), []byte("5"), 0)
}

func peakMemory(p procs.Process) (int, error) {
	proc, err := procfs.NewProc(p.PID)
	if err != nil {
		return 0, err
	}
	status, err := proc.NewStatus()
	return int(status.VmHWM), err
}
