package agentwork

import (
	"cmp"
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/profiles"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/driver"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/internal/spawnerproto"
)

// continuation introduces the request again, since the cut may have come before the CLI saved it.
const continuation = "Your work on the request below was interrupted, and a command that was running may have done only part of its work. " +
	"Check what is already done, and carry on from there.\n\n"

// launch starts the CLI. It does nothing until it gets input, which is sent only
// once there is a checkpoint, so a daemon that finds none may launch again.
func (r *run) launch(ctx context.Context) (*worker, error) {
	profile, err := r.profile()
	if err != nil {
		return nil, err
	}
	cli, err := profile.PrepareStart(ctx, r.node, profiles.AgentJob)
	if err != nil {
		return nil, err
	}
	if refusal := cmp.Or(cli.SignInError, cli.SandboxError); refusal != nil {
		return nil, refusal
	}
	model, err := profile.AgentModel(r.Job.Model, cli)
	if err != nil {
		return nil, err
	}
	place, err := jobs.PrepareWorkspace(ctx, r.Store, r.node.Helper, r.Job)
	if err != nil {
		return nil, err
	}
	spec := spawnerproto.Spec{Env: cli.AgentEnv, Dir: place.Dir, Limits: profiles.WorkerLimits(profile.Config), MaxOutput: int64(r.Limits().AttemptOutput)}
	if err := r.ready(ctx, func() (spawnerproto.Spec, error) { return spec, nil }); err != nil {
		return nil, err
	}
	inherited, err := r.inherit(ctx, profile)
	if err != nil {
		return nil, err
	}
	task := r.task(profile, model, cli, place, inherited)
	task.Secret = rand.Text()
	if task.Briefing, err = r.briefing(ctx); err != nil {
		return nil, err
	}
	if err := r.Store.Read(ctx, func(ctx context.Context, tx *store.Tx) error { return r.addPrompt(ctx, tx, &task) }); err != nil {
		return nil, err
	}
	w := newWorker(r, task)
	w.MaxOutput = spec.MaxOutput
	args, env := w.driver.Command()
	spec.Argv, spec.Env = slices.Concat(cli.Argv, args), slices.Concat(overridden(spec.Env, inherited.Env), env)
	if err := w.start(ctx, spec); err != nil {
		return nil, err
	}
	var step driver.Step
	w.driver.Start(&step)
	for _, warning := range slices.Concat(inherited.Warnings, inherited.Faults) {
		step.Warnf("%s", warning)
	}
	return w, w.commit(ctx, step, w.saveTask, r.startRecord(task, profile.Config.Inherit, cli.Version, spec.Argv))
}

// start confines a CLI that has no sandbox of its own.
func (w *worker) start(ctx context.Context, spec spawnerproto.Spec) error {
	if enclosed, ok := w.driver.(driver.Enclosed); ok && !w.task.Bypass {
		confined, err := w.node.Helper.Enclose(ctx, nodeproto.EncloseRequest{
			Enclosure: enclosed.Enclosure(), Provider: w.task.Provider, Workspace: w.Job.Place, Writable: w.task.Writable, Argv: spec.Argv, Env: spec.Env,
		})
		if err != nil {
			return err
		}
		spec.Argv, spec.Env = slices.Concat(confined.Argv, spec.Argv), confined.Env
	}
	return w.spawn(ctx, w.Job.AttemptID, spec)
}

func (r *run) profile() (*profiles.Profile, error) {
	profile, err := r.Profiles.Get(r.Job.Profile)
	if err == nil && profile.Config.Provider != r.Job.Provider {
		return nil, api.Errorf(api.CodeInvalidConfig, "the job belongs to %s, but profiles.%s.provider has since changed; change it back, or submit a new job",
			r.Job.Provider.Title(), profile.Name)
	}
	return profile, err
}

// spawn starts nothing for an attempt that has been asked to stop, or has no time left.
func (r *run) spawn(ctx context.Context, id string, spec spawnerproto.Spec) error {
	if cause := r.StopCause(); cause != nil {
		return cause
	}
	deadline, err := r.deadline(ctx)
	if err != nil {
		return err
	} else if time.Now().After(deadline.At) {
		return deadline.Missed
	}
	spec.TimeLimit = deadline.OnNode()
	_, err = r.node.Spawner.Spawn(ctx, id, spec)
	return err
}

func (r *run) task(profile *profiles.Profile, model string, cli nodeproto.Installation, place nodeproto.Prepared, inherited nodeproto.Inherited) driver.Task {
	settings := profile.Config
	if settings.IsEnclosed() { // like a check, it only reads the repository
		place.WritableRoots = nil
	}
	return driver.Task{
		Session: r.Job.SessionID, Dir: place.Dir, Rules: place.Instructions(settings.Provider.Describe().Instructions),
		SignInAdvice: cli.SignInAdvice, HTTPSOnly: r.node.WebSocketsBlocked.Load(), GitDir: place.GitDir, Secrets: cli.Secrets,
		Effort: r.Job.Effort, Asks: cmp.Or(r.Job.Approvals, settings.Approvals) == api.ApprovalsAsk && !settings.Bypass,
		Profile: profile.Name, Provider: settings.Provider, Command: settings.Command, Model: model,
		AllowAPIBilling: settings.AllowAPIBilling, AllowOverage: settings.AllowOverage,
		Bypass: settings.Bypass, MCPServers: inherited.Servers, Inherited: inherited.Setup,
		Sandbox: settings.Sandbox, Network: settings.Network, Writable: slices.Concat(r.node.Paths(settings.Writable), place.WritableRoots),
		Tools: settings.Tools, Agents: settings.Agents, MaxTurns: settings.MaxTurns,
	}
}

// addPrompt gives a task what its turn asks.
func (r *run) addPrompt(ctx context.Context, tx *store.Tx, task *driver.Task) (err error) {
	if !r.Job.HasExtras() {
		task.Prompt, err = jobs.TurnPrompt(ctx, tx, r.Job)
	} else {
		plan, err := r.Queue.Plan(ctx, tx, r.Job)
		if err != nil {
			return err
		}
		task.Prompt, task.Images = plan.Prompt()
		task.Schema, task.StrictSchema = plan.OutputSchema()
	}
	if task.Prompt = task.Briefing + task.Prompt; r.Job.Continuing {
		task.Prompt = continuation + task.Prompt
	}
	return err
}

// startRecord says with what authority the agent ran.
func (r *run) startRecord(task driver.Task, inherits []string, version string, argv []string) write {
	detail := struct {
		Provider   config.Provider `json:"provider"`
		Version    string          `json:"version"`
		Model      string          `json:"model,omitempty"`
		Resumes    string          `json:"resumes,omitempty"`
		Continuing bool            `json:"continuing,omitempty"`
		Bypass     bool            `json:"bypass,omitempty"`
		Sandbox    string          `json:"sandbox,omitempty"`
		Network    bool            `json:"network,omitempty"`
		Asks       bool            `json:"asks,omitempty"`
		Inherits   []string        `json:"inherits,omitempty"`
	}{task.Provider, version, task.Model, task.Session, r.Job.Continuing, task.Bypass, task.Sandbox, task.Network, task.Asks, inherits}
	return r.audited(audit.Entry{Kind: "agent.start", Detail: detail}, struct {
		Argv     []string `json:"argv"`
		Dir      string   `json:"dir"`
		Writable []string `json:"writable,omitempty"`
		Servers  []string `json:"mcp_servers,omitempty"`
	}{argv, task.Dir, task.Writable, slices.Sorted(maps.Keys(task.MCPServers))})
}
