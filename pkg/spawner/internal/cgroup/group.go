// Package cgroup gives each worker a cgroup of its own. All of them lie in the
// pool, a service apart from the spawner's, so restarting the spawner ends none.
package cgroup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/firefly-bridge/firefly/pkg/internal/spawnerproto"
)

const (
	// cpuPeriod is the kernel's default accounting period, in microseconds.
	cpuPeriod = 100_000
	// emptyTimeout bounds the wait for killed processes, which may be stuck in the kernel.
	emptyTimeout = 10 * time.Second
)

// Group is a cgroup's folder. The empty Group stands for none: it has no
// statistics, and killing or destroying it does nothing.
type Group string

// Create makes the cgroup, with those of the limits whose controllers it has.
func (g Group) Create(limits spawnerproto.Limits) error {
	if err := os.Mkdir(string(g), 0o700); err != nil {
		return err
	}
	settings := map[string]string{}
	if limits.MemoryMax > 0 {
		settings["memory.max"] = strconv.FormatInt(limits.MemoryMax, 10)
		settings["memory.swap.max"] = "0"  // or the bound would only move memory to disk
		settings["memory.oom.group"] = "1" // a CLI that has lost a random child is of no use
	}
	if limits.CPUQuota > 0 {
		settings["cpu.max"] = fmt.Sprintf("%d %d", limits.CPUQuota*cpuPeriod/100, cpuPeriod)
	}
	if limits.TasksMax > 0 {
		settings["pids.max"] = strconv.Itoa(limits.TasksMax)
	}
	for name, value := range settings {
		if err := g.write(name, value); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// Kill sends SIGKILL to every member, including any that is being forked.
func (g Group) Kill() {
	if g != "" {
		_ = g.write("cgroup.kill", "1") // the cgroup may be gone, or the kernel older than 5.14
	}
}

// Destroy kills the members, waits for them to go, and removes the cgroup.
func (g Group) Destroy() error {
	if g == "" {
		return nil
	}
	g.Kill()
	err := g.awaitEmpty()
	if err == nil {
		err = g.remove()
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (g Group) awaitEmpty() error {
	path := filepath.Join(string(g), "cgroup.events")
	events, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return fmt.Errorf("open %s: %w", path, err)
	}
	defer func() { _ = unix.Close(events) }()
	content := make([]byte, 256)
	for deadline := time.Now().Add(emptyTimeout); time.Now().Before(deadline); {
		n, err := unix.Pread(events, content, 0)
		if err != nil {
			return fmt.Errorf("read %s: %w", path, err)
		}
		if field(string(content[:n]), "populated") == 0 {
			return nil
		}
		changed := []unix.PollFd{{Fd: int32(events), Events: unix.POLLPRI}}
		_, _ = unix.Poll(changed, max(1, int(time.Until(deadline).Milliseconds())))
	}
	return fmt.Errorf("%s still has processes %s after they were killed", g, emptyTimeout)
}

// remove also takes any cgroups that the worker made below its own.
func (g Group) remove() error {
	children, err := g.children()
	if err != nil {
		return err
	}
	for _, child := range children {
		if err := child.remove(); err != nil {
			return err
		}
	}
	return os.Remove(string(g))
}

func (g Group) children() ([]Group, error) {
	entries, err := os.ReadDir(string(g))
	var children []Group
	for _, entry := range entries {
		if entry.IsDir() {
			children = append(children, g.child(entry.Name()))
		}
	}
	return children, err
}

// Stats is what a cgroup's members have used. What the kernel does not count is zero.
type Stats struct {
	CPUTime      time.Duration
	PeakMemory   int64
	OOMKilled    bool
	TasksLimited bool
}

// Stats reads the cgroup's counters.
func (g Group) Stats() Stats {
	if g == "" {
		return Stats{}
	}
	peak, _ := strconv.ParseInt(g.read("memory.peak"), 10, 64)
	return Stats{
		CPUTime:      time.Duration(field(g.read("cpu.stat"), "usage_usec")) * time.Microsecond,
		PeakMemory:   peak,
		OOMKilled:    field(g.read("memory.events"), "oom_kill") > 0,
		TasksLimited: field(g.read("pids.events"), "max") > 0,
	}
}

func (g Group) child(name string) Group { return Group(filepath.Join(string(g), name)) }

// read returns nothing for the file of a controller that the cgroup lacks.
func (g Group) read(name string) string {
	content, _ := os.ReadFile(filepath.Join(string(g), name))
	return strings.TrimSpace(string(content))
}

func (g Group) write(name, value string) error {
	file, err := os.OpenFile(filepath.Join(string(g), name), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteString(value)
	return errors.Join(err, file.Close())
}

// field returns a value from the kernel's "key value" lines, or 0.
func field(content, key string) int64 {
	for line := range strings.Lines(content) {
		if text, ok := strings.CutPrefix(line, key+" "); ok {
			value, _ := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
			return value
		}
	}
	return 0
}

// Start starts the command, whose SysProcAttr must be set, already inside the
// cgroup. Moving it in afterwards would let its first children escape.
func (g Group) Start(cmd *exec.Cmd) error {
	if g != "" {
		dir, err := os.Open(string(g))
		if err != nil {
			return err
		}
		defer dir.Close()
		cmd.SysProcAttr.UseCgroupFD = true
		cmd.SysProcAttr.CgroupFD = int(dir.Fd())
	}
	return cmd.Start()
}
