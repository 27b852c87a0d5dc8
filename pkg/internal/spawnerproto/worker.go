// Package spawnerproto is the protocol of firefly-spawner, and its client.
//
// There are two kinds of worker. An attached one talks over a connection and ends
// with it. A spooled one writes to a file and outlives both its client and the
// spawner; every call about it may be repeated safely. Either kind has ended only
// once all of its descendants have.
package spawnerproto

import (
	"fmt"
	"strings"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
)

// DefaultGrace is the time between SIGTERM and the kill, unless a [Spec] says otherwise.
const DefaultGrace = 5 * time.Second

// Spec says what to run. It is never written to disk.
type Spec struct {
	// Argv[0] is a path, or a name to find on the PATH in Env.
	Argv []string `json:"argv"`
	// Env is the whole environment, as KEY=VALUE. Nothing is inherited.
	Env []string `json:"env"`
	// Dir is the working directory; empty means the root.
	Dir    string `json:"dir,omitempty"`
	Limits Limits `json:"limits,omitzero"`
	// Grace is the time between SIGTERM and the kill. Zero means [DefaultGrace].
	Grace time.Duration `json:"grace,omitempty"`
	// MaxOutput ends a spooled worker that writes more bytes. Zero means no bound.
	MaxOutput int64 `json:"max_output,omitempty"`
	// TimeLimit ends a spooled worker after so long, whether or not its client is there. Zero means no bound.
	TimeLimit time.Duration `json:"time_limit,omitempty"`
}

// Limits bound a worker and its descendants together. Zero means no bound. Each
// applies only where its controller is delegated; see [Status.Controllers].
type Limits struct {
	MemoryMax int64 `json:"memory_max,omitempty"`
	// CPUQuota is a percentage of one core.
	CPUQuota int `json:"cpu_quota,omitempty"`
	TasksMax int `json:"tasks_max,omitempty"`
}

// Cause says why a worker ended.
type Cause string

// The causes.
const (
	// Exited means that the worker ended by itself, well or badly.
	Exited Cause = "exited"
	// Stopped means that its client asked.
	Stopped     Cause = "stopped"
	OutOfMemory Cause = "out_of_memory"
	OutputLimit Cause = "output_limit"
	TimeLimit   Cause = "time_limit"
	// Lost means that its shim was killed, or that the machine, the user's session
	// or all of Firefly was shut down under it.
	Lost Cause = "lost"
)

// Exit is how a worker ended.
type Exit struct {
	Cause Cause `json:"cause"`
	// Code is the exit status, or -1 after a signal or when it is unknown.
	Code int `json:"code"`
	// Signal is a name such as "SIGKILL".
	Signal string `json:"signal,omitempty"`
	// Stderr is the end of what the worker wrote there.
	Stderr  string        `json:"stderr,omitempty"`
	CPUTime time.Duration `json:"cpu_time,omitempty"`
	// PeakMemory is in bytes: the whole tree's with a memory cgroup, and otherwise
	// that of its largest process.
	PeakMemory int64 `json:"peak_memory,omitempty"`
	// TasksLimited says that [Limits.TasksMax] made a fork fail.
	TasksLimited bool      `json:"tasks_limited,omitempty"`
	EndedAt      time.Time `json:"ended_at,omitzero"`
}

// Success reports whether the worker ended by itself with status 0.
func (e Exit) Success() bool { return e.Cause == Exited && e.Code == 0 }

// Failure explains the exit to someone who expected more from the named program.
func (e Exit) Failure(program string) *api.Error {
	switch e.Cause {
	case OutOfMemory:
		return api.Errorf(api.CodeOutOfMemory, "%s was killed for lack of memory; raise the profile's `memory_max`, or free some memory", program)
	case OutputLimit:
		return api.Errorf(api.CodeOutputTooLarge, "%s wrote more than `limits.attempt_output` allows", program)
	case TimeLimit:
		return api.Errorf(api.CodeJobTimedOut, "%s ran past its deadline", program)
	case Lost:
		return api.Errorf(api.CodeWorkerFailed, "%s was lost: its supervisor was killed or shut down%s", program, e.evidence())
	case Stopped:
		return api.Errorf(api.CodeWorkerFailed, "%s was stopped%s", program, e.evidence())
	case Exited:
	}
	if e.Signal != "" {
		return api.Errorf(api.CodeWorkerFailed, "%s was ended by %s%s", program, e.Signal, e.evidence())
	}
	return api.Errorf(api.CodeWorkerFailed, "%s exited with status %d%s", program, e.Code, e.evidence())
}

func (e Exit) evidence() string {
	const quoted = 1000 // bytes of stderr that a message can bear
	var text string
	if e.TasksLimited {
		text = " after reaching the profile's `tasks_max`"
	}
	if stderr := strings.TrimSpace(e.Stderr); stderr != "" {
		text += fmt.Sprintf(": %q", strings.ToValidUTF8(stderr[max(0, len(stderr)-quoted):], ""))
	}
	return text
}

// Usage is what a living worker and its descendants hold now.
type Usage struct {
	// Memory is the sum of their resident sets, in bytes.
	Memory    int64 `json:"memory"`
	Processes int   `json:"processes"`
	// Stderr is the end of what they have written there so far.
	Stderr string `json:"stderr,omitempty"`
}

// Worker describes a spooled worker.
type Worker struct {
	ID        string    `json:"id"`
	StartedAt time.Time `json:"started_at"`
	// Output is the number of bytes spooled.
	Output int64 `json:"output"`
	// Exit is nil while the worker lives.
	Exit *Exit `json:"exit,omitempty"`
}

// Status describes the spawner.
type Status struct {
	Version string `json:"version"`
	PID     int    `json:"pid"`
	// Cgroup is the folder under which workers get their cgroups. When it is empty,
	// NoCgroup says why, and descendants are found through their shim alone.
	Cgroup   string `json:"cgroup,omitempty"`
	NoCgroup string `json:"no_cgroup,omitempty"`
	// Controllers are those of "cpu", "memory" and "pids" that [Limits] can use.
	Controllers []string `json:"controllers,omitempty"`
}
