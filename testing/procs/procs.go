// Package procs finds the processes that a test started. It finds them by
// ancestry, never by name, so a test cannot touch a process of anyone else's.
package procs

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
)

// Process is a snapshot of one process.
type Process struct {
	PID, Parent int
	// Args is the command line, which a zombie no longer has.
	Args   []string
	Zombie bool
	// Resident is the resident memory in bytes.
	Resident int

	started uint64 // tells the process from a later one with its ID
}

// Name is the base of the first argument, as the process list shows it.
func (p Process) Name() string {
	if len(p.Args) == 0 {
		return ""
	}
	return filepath.Base(p.Args[0])
}

func (p Process) String() string { return fmt.Sprintf("%d %s", p.PID, strings.Join(p.Args, " ")) }

// Alive reports whether the process is still running.
func (p Process) Alive() bool {
	now, ok := Find(p.PID)
	return ok && now.started == p.started && !now.Zombie
}

// Env returns the environment that the process started with, if it is alive.
func (p Process) Env() []string {
	env, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", p.PID))
	return strings.FieldsFunc(string(env), func(r rune) bool { return r == 0 })
}

// Signal signals the process, unless it has ended.
func (p Process) Signal(signal syscall.Signal) {
	if p.Alive() {
		_ = syscall.Kill(p.PID, signal) // fails only if it has ended since
	}
}

// Find describes the process with an ID.
func Find(pid int) (Process, bool) {
	proc, err := procfs.NewProc(pid)
	if err != nil {
		return Process{}, false
	}
	stat, err := proc.Stat()
	if err != nil {
		return Process{}, false
	}
	args, _ := proc.CmdLine()
	return Process{
		PID: pid, Parent: stat.PPID, Args: args, Zombie: stat.State == "Z",
		Resident: stat.ResidentMemory(), started: stat.Starttime,
	}, true
}

// Descendants lists the processes below pid, each after its parent.
func Descendants(pid int) []Process {
	all, _ := procfs.AllProcs()
	children := map[int][]int{}
	for _, proc := range all {
		if stat, err := proc.Stat(); err == nil {
			children[stat.PPID] = append(children[stat.PPID], proc.PID)
		}
	}
	var found []Process
	for queue := children[pid]; len(queue) > 0; queue = append(queue[1:], children[queue[0]]...) {
		if p, ok := Find(queue[0]); ok {
			found = append(found, p)
		}
	}
	return found
}

// Sweep gives the listed processes time to end by themselves. It kills any that
// do not, and names them in its error.
func Sweep(list func() []Process) error {
	const grace, interval = 20 * time.Second, 20 * time.Millisecond
	for deadline := time.Now().Add(grace); ; time.Sleep(interval) {
		left := slices.DeleteFunc(list(), func(p Process) bool { return p.Zombie })
		if len(left) == 0 {
			return nil
		}
		if time.Now().After(deadline) {
			for _, p := range left {
				p.Signal(syscall.SIGKILL)
			}
			return fmt.Errorf("processes were left behind: %q", left)
		}
	}
}
