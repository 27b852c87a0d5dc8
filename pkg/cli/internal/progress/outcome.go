package progress

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/render"
)

// deniedWidth is how much of a denied action is quoted.
const deniedWidth = 120

// Denial describes a refused action, with the config key that would allow it.
func Denial(denial api.Denial) string {
	return fmt.Sprintf("%s: %s (to allow it, set %s)", denial.Tool, render.Summary(denial.Action, deniedWidth), denial.AllowWith)
}

// Pause says why work is held, and until when.
func Pause(pause *api.Pause, now time.Time) string {
	if pause == nil {
		return ""
	}
	why := string(pause.Reason)
	if pause.Message != "" {
		why += ": " + pause.Message
	}
	if pause.ResumeAt.IsZero() {
		return why
	}
	return why + "; resumes " + render.Time(pause.ResumeAt, now)
}

// Holds names each part of an account's work that is paused.
func Holds(account api.ProviderStatus) iter.Seq2[string, *api.Pause] {
	return func(yield func(string, *api.Pause) bool) {
		if account.Pause != nil && !yield(account.Name, account.Pause) {
			return
		}
		for _, hold := range account.Holds {
			work := "the profile " + hold.Profile
			if hold.Model != "" {
				work = "the model " + hold.Model + " of " + account.Name
			}
			if !yield(work, hold.Pause) {
				return
			}
		}
	}
}

// Failure is nil for a job that succeeded. For any other it says what happened, and what to do next.
func Failure(job api.Job, now time.Time) error {
	switch {
	case job.State == api.JobSucceeded:
		return nil
	case job.State == api.JobPaused && job.Pause != nil && job.Pause.Reason == api.PauseBudget:
		return fmt.Errorf("%s is paused: %s", job.ID, job.Pause.Message)
	case job.State == api.JobPaused && (job.Pause == nil || job.Pause.ResumeAt.IsZero()):
		return fmt.Errorf("%s is paused (%s); continue it with: firefly job resume %[1]s", job.ID, Pause(job.Pause, now))
	case !job.State.Ended():
		return fmt.Errorf("%s is still %s; wait for it with: firefly job wait %[1]s", job.ID, job.State)
	case job.Error != nil:
		return fmt.Errorf("%s %s: %w", job.ID, job.State, job.Error)
	default:
		return fmt.Errorf("%s %s", job.ID, job.State)
	}
}

// Detached explains that Ctrl-C ended only the watching. Rejoin is the command that takes it up again.
func Detached(env *command.Env, err error, rejoin string) error {
	if !errors.Is(err, context.Canceled) {
		return err
	}
	env.Err.Linef("Detached; the work goes on. Rejoin it with: %s", rejoin)
	return command.ErrReported
}
