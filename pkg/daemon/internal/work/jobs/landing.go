package jobs

import (
	"cmp"
	"context"
	"strings"
	"unicode"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
)

// Progress is how far work has come, as its landing sees it.
type Progress struct {
	Ended bool
	// Failure is nil if it has succeeded.
	Failure *api.Error
}

// Progress takes a job with a follow-up waiting for one that is still at work.
func (j Job) Progress() Progress {
	return Progress{Ended: j.State.Ended() && (j.Error != nil || j.Pending == 0), Failure: j.Error}
}

// Landing returns what becomes of a landing on a branch once its work has come so far. Options is nil unless the work was to land.
func (p Progress) Landing(was *api.Landing, options *api.LandOptions, branch string) *api.Landing {
	repairing := was != nil && was.State == api.LandingRepairing
	switch {
	case options == nil:
		return nil
	case !p.Ended && repairing:
		return was
	case !options.Repair && !repairing:
		return nil // nobody has seen the new work
	case !p.Ended:
		return &api.Landing{State: api.LandingPending, Branch: branch}
	case p.Failure != nil:
		return &api.Landing{State: api.LandingFailed, Branch: branch, Code: p.Failure.Code, Message: p.Failure.Message}
	case options.Repair:
		return &api.Landing{State: api.LandingQueued, Branch: branch}
	default:
		return &api.Landing{State: api.LandingReview, Branch: branch, Code: was.Code, Message: was.Message + "; the agent has repaired that, so review the work and land it again"}
	}
}

// SetFate changes the fate of a job that was read in this transaction, and tells those who wait for it.
func (q *Queue) SetFate(ctx context.Context, tx *store.Tx, job Job, fate api.Fate) (Job, error) {
	q.tellWatchers(tx, job.ID)
	return Edit(ctx, tx, job, func(d *Detail) { d.Fate = fate })
}

// subjectRunes is the width that git's tools show.
const subjectRunes = 72

// Subject makes the first line of a task into that of a commit.
func Subject(task string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(task), "\n")
	line = strings.Join(strings.FieldsFunc(strings.TrimPrefix(line, "# "), func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
	if runes := []rune(line); len(runes) > subjectRunes {
		line = string(runes[:subjectRunes-1])
		if space := strings.LastIndex(line, " "); space > len(line)/2 {
			line = line[:space]
		}
		return line + "…"
	}
	return strings.TrimSuffix(line, ".")
}

// Subject is that of the job's commits.
func (j Job) Subject() string {
	return cmp.Or(Subject(cmp.Or(j.Title, j.Prompt.Preview)), j.Name, j.ID)
}

// Description returns what the agent said of its task, or nothing if that is no longer stored.
func (j Job) Description(ctx context.Context, tx *store.Tx) (string, error) {
	return cmp.Or(j.TaskAnswer, j.Result).whole(ctx, tx)
}
