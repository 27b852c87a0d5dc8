// Package proctree finds processes through /proc. It never signals one that has
// merely inherited the number of the process that it found.
package proctree

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// Process is one process, as it was when the table was read.
type Process struct {
	PID int
	// Memory is the resident set, in bytes.
	Memory int64
	parent int
	// started tells apart processes that have had the same number.
	started string
}

// Descendants returns everything below the process. Below a subreaper, that
// includes those that detached themselves.
func Descendants(pid int) []Process {
	children := map[int][]Process{}
	for _, process := range all() {
		children[process.parent] = append(children[process.parent], process)
	}
	found := children[pid]
	delete(children, pid)
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].PID]...)
		delete(children, found[i].PID) // the table is no snapshot, so it may hold a cycle
	}
	return found
}

// KillMarked kills the processes that were started with KEY=VALUE in their environment. It goes on until
// none is left, since one may fork meanwhile, and gives up on one that is stuck in the kernel or runs as root.
func KillMarked(variable string) {
	const timeout, interval = 10 * time.Second, 20 * time.Millisecond
	for deadline := time.Now().Add(timeout); time.Now().Before(deadline); time.Sleep(interval) {
		marked := WithVariable(variable)
		if len(marked) == 0 {
			return
		}
		for _, process := range marked {
			process.Signal(syscall.SIGKILL)
		}
	}
}

// WithVariable returns the processes that were started with KEY=VALUE in their environment.
func WithVariable(variable string) []Process {
	return slices.DeleteFunc(all(), func(p Process) bool {
		environ, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", p.PID))
		return !slices.Contains(strings.Split(string(environ), "\x00"), variable)
	})
}

// Signal sends the signals, if the process still exists and may be signaled.
func (p Process) Signal(signals ...os.Signal) {
	handle, err := os.FindProcess(p.PID) // a pidfd, so that the check below stays true
	if err != nil {
		return
	}
	defer func() { _ = handle.Release() }()
	if now, ok := read(p.PID); ok && now.started == p.started {
		for _, signal := range signals {
			_ = handle.Signal(signal)
		}
	}
}

func all() []Process {
	entries, _ := os.ReadDir("/proc")
	var processes []Process
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if process, ok := read(pid); ok {
				processes = append(processes, process)
			}
		}
	}
	return processes
}

func read(pid int) (Process, bool) {
	// Positions in proc_pid_stat(5), counted from the field after the command name.
	const parentField, startedField, residentField = 1, 19, 21
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	// The name may itself hold spaces and parentheses.
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) <= residentField {
		return Process{}, false
	}
	parent, _ := strconv.Atoi(fields[parentField])
	pages, _ := strconv.ParseInt(fields[residentField], 10, 64)
	return Process{PID: pid, Memory: pages * int64(os.Getpagesize()), parent: parent, started: fields[startedField]}, true
}
