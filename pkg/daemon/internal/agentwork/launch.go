package agentwork

import (
	"cmp"
	"context"
	"slices"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/profiles"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/provider/driver"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/store"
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
	cli, err := profile.InstallationOn(ctx, r.node)
	if err != nil {
		return nil, err
	}
	place, err := r.prepareWorkspace(ctx)
	if err != nil {
		return nil, err
	}
	spec := spawnerproto.Spec{Env: cli.AgentEnv, Dir: place.Dir, Limits: profiles.WorkerLimits(profile.Config), MaxOutput: int64(r.Limits().AttemptOutput)}
	if err := r.setUp(ctx, profile, spec); err != nil {
		return nil, err
	}
	task := r.task(profile, place)
	if task.Prompt, err = store.Get(ctx, r.Store, r.prompt); err != nil {
		return nil, err
	}
	w := newWorker(r, task)
	w.MaxOutput = spec.MaxOutput
	args, env := w.driver.Command()
	spec.Argv, spec.Env = slices.Concat(cli.Argv, args), slices.Concat(spec.Env, env)
	if err := r.spawn(ctx, r.Job.AttemptID, spec); err != nil {
		return nil, err
	}
	var step driver.Step
	w.driver.Start(&step)
	return w, w.commit(ctx, step, w.saveTask, r.startRecord(task, cli.Version, spec.Argv))
}

func (r *run) profile() (*profiles.Profile, error) {
	profile, err := r.Profiles.Get(r.Job.Profile)
	if err == nil && profile.Config.Provider != r.Job.Provider {
		return nil, api.Errorf(api.CodeInvalidConfig, "the job belongs to %s, but profiles.%s.provider has since changed; change it back, or submit a new job",
			r.Job.Provider.Title(), profile.Name)
	}
	return profile, err
}

// spawn starts nothing for an attempt that has been asked to stop.
func (r *run) spawn(ctx context.Context, id string, spec spawnerproto.Spec) error {
	if cause := r.StopCause(); cause != nil {
		return cause
	}
	_, err := r.node.Spawner.Spawn(ctx, id, spec)
	return err
}

func (r *run) task(profile *profiles.Profile, place nodeproto.Prepared) driver.Task {
	settings := profile.Config
	rules := cmp.Or(place.AgentsMD, place.ClaudeMD)
	if settings.Provider == config.Claude {
		rules = cmp.Or(place.ClaudeMD, place.AgentsMD)
	}
	return driver.Task{
		Session: r.Job.SessionID, Dir: place.Dir, Rules: rules,
		Profile: profile.Name, Provider: settings.Provider, Model: cmp.Or(r.Job.Model, settings.Model),
		AllowAPIBilling: settings.AllowAPIBilling, AllowOverage: settings.AllowOverage,
		Bypass: settings.Bypass, MCPServers: settings.MCPServers,
		Sandbox: settings.Sandbox, Network: settings.Network, Writable: slices.Concat(r.node.Paths(settings.Writable), place.WritableRoots),
		Tools: settings.Tools, Agents: settings.Agents, MaxTurns: settings.MaxTurns,
	}
}

func (r *run) prompt(ctx context.Context, tx *store.Tx) (string, error) {
	prompt, err := jobs.TurnPrompt(ctx, tx, r.Job)
	if r.Job.Continuing {
		prompt = continuation + prompt
	}
	return prompt, err
}

// startRecord says with what authority the agent ran.
func (r *run) startRecord(task driver.Task, version string, argv []string) write {
	detail := struct {
		Provider   config.Provider `json:"provider"`
		Version    string          `json:"version"`
		Model      string          `json:"model,omitempty"`
		Resumes    string          `json:"resumes,omitempty"`
		Continuing bool            `json:"continuing,omitempty"`
		Bypass     bool            `json:"bypass,omitempty"`
		Sandbox    string          `json:"sandbox,omitempty"`
		Network    bool            `json:"network,omitempty"`
	}{task.Provider, version, task.Model, task.Session, r.Job.Continuing, task.Bypass, task.Sandbox, task.Network}
	return r.audited(audit.Entry{Kind: "agent.start", Detail: detail}, struct {
		Argv     []string `json:"argv"`
		Dir      string   `json:"dir"`
		Writable []string `json:"writable,omitempty"`
	}{argv, task.Dir, task.Writable})
}
