package landing

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/clip"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/events"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/agents"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/projects"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/workflow"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

// Kind is a sort of work that has a worktree. It is also the word in its commits' trailer.
type Kind string

// The kinds.
const (
	Job      Kind = "Job"
	Workflow Kind = "Workflow"
	Agent    Kind = "Agent"
)

// bodyBytes bounds the answer in a commit's message.
const bodyBytes = 4 << 10

// Work is a job, a run or an agent, within the transaction that it was read in.
type Work struct {
	Kind           Kind
	ID, Name, Node string
	Place          nodeproto.Workspace
	api.Fate
	// Recipe is nil for an agent that has not been asked to land, and for work from before there were checks.
	Recipe *projects.Recipe
	Land   *api.LandOptions
	// Profile confines its checks, and JobID is the job that would repair it. An agent has neither.
	Profile, JobID string
	// Unready says why it cannot land as it stands, if so.
	Unready error

	audience events.Audience
	save     func(context.Context) error
	describe func(context.Context) (subject, body string, _ error)
}

// Load reads work by its whole ID.
func (q *Queues) Load(ctx context.Context, tx *store.Tx, kind Kind, id string) (*Work, error) {
	switch kind {
	case Workflow:
		run, err := workflow.Get(ctx, tx, id)
		return q.ofRun(tx, run), err
	case Agent:
		agent, err := agents.Get(ctx, tx, id)
		if err != nil {
			return nil, err
		}
		return q.ofAgent(tx, agent)
	default:
		job, err := jobs.Get(ctx, tx, id)
		return q.ofJob(tx, job), err
	}
}

func (q *Queues) ofJob(tx *store.Tx, job jobs.Job) *Work {
	w := &Work{
		Kind: Job, ID: job.ID, Name: job.Name, Node: job.Node, Place: job.Place, Fate: job.Fate,
		Recipe: job.Recipe, Land: job.Land, Profile: job.Profile, JobID: job.ID, audience: job.Audience(),
	}
	if job.State != api.JobSucceeded {
		w.Unready = api.Errorf(api.CodeInvalidState, "%s is %s, and only a job that has succeeded can land; resume it, or send it a follow-up", job.ID, job.State)
	}
	w.save = func(ctx context.Context) error {
		job.Place, job.Recipe, job.Land = w.Place, w.Recipe, w.Land
		_, err := q.Jobs.SetFate(ctx, tx, job, w.Fate)
		return err
	}
	w.describe = func(ctx context.Context) (string, string, error) {
		body, err := job.Description(ctx, tx)
		return job.Subject(), body, err
	}
	return w
}

func (q *Queues) ofRun(tx *store.Tx, run workflow.Run) *Work {
	w := &Work{
		Kind: Workflow, ID: run.ID, Name: run.Name, Node: run.Node, Place: run.Place, Fate: run.Fate, Recipe: run.Recipe, Land: run.Land,
		audience: events.Audience{Principal: run.Principal, Scope: api.ScopeWorkflowsRead},
	}
	w.Profile, w.JobID = run.LastAgent()
	if run.State != api.WorkflowSucceeded {
		w.Unready = api.Errorf(api.CodeInvalidState, "the state of %s is %s, and only a run that has succeeded can land", run.ID, run.State)
	}
	w.save = func(ctx context.Context) error {
		run.Place, run.Recipe, run.Land = w.Place, w.Recipe, w.Land
		return q.Workflows.SetFate(ctx, tx, run, w.Fate)
	}
	w.describe = func(ctx context.Context) (subject, body string, _ error) {
		view, err := workflow.View(ctx, tx, run)
		task := view.Inputs["task"]
		if names := slices.Collect(maps.Keys(view.Inputs)); len(names) == 1 {
			task = view.Inputs[names[0]]
		}
		return cmp.Or(jobs.Subject(task), "Run the workflow "+cmp.Or(run.Name, run.Template)), workflow.Description(view), err
	}
	return w
}

// Describe returns a subject from the work's task, and a body from its answer.
func (w *Work) Describe(ctx context.Context) (subject, body string, err error) {
	subject, body, err = w.describe(ctx)
	return subject, clip.Marked(strings.TrimSpace(body), bodyBytes), err
}

func (w *Work) commitMessage(ctx context.Context) (string, error) {
	message := strings.TrimSpace(w.Land.Message)
	if message == "" {
		subject, body, err := w.Describe(ctx)
		if err != nil {
			return "", err
		}
		// git takes a line that starts with three dashes for the end of a message, and would miss the trailer.
		message = strings.TrimSpace(strings.ReplaceAll(subject+"\n\n"+body, "\n---", "\n ---"))
	}
	return message + "\n\nFirefly-" + string(w.Kind) + ": " + w.ID, nil
}

// record adds an entry about the work's landing to the audit trail.
func (w *Work) record(ctx context.Context, tx *store.Tx, entry audit.Entry, more map[string]any) error {
	detail := map[string]any{"workspace_of": w.ID, "into": w.Place.Target}
	maps.Copy(detail, more)
	entry.JobID, entry.Detail = w.JobID, detail
	_, err := audit.Append(ctx, tx, entry)
	return err
}
