package probe

import (
	"cmp"
	"context"
	"path/filepath"

	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/node/internal/clifiles"
	"github.com/firefly-bridge/firefly/pkg/node/internal/inherit"
)

// layouts returns those of the CLIs, but for the one named.
func layouts(except config.Provider) (all []inherit.Layout) {
	for _, provider := range config.Providers() {
		if provider != except {
			all = append(all, upkeepOf(provider).layout)
		}
	}
	return all
}

// ReadAgentFiles returns the files with which a checkout sets up any CLI.
func ReadAgentFiles(checkout string) []nodeproto.AgentFile {
	return inherit.ReadProject(checkout, layouts("")...)
}

// Inherit lays out what a job inherits, among its profile's private files in dir.
func (p *Prober) Inherit(ctx context.Context, dir string, request nodeproto.InheritRequest) (nodeproto.Inherited, error) {
	env, spec := p.source.Env(ctx), request.CLI
	keep := upkeepOf(spec.Provider)
	job := inherit.Job{
		InheritRequest: request, Layout: keep.layout, Others: layouts(spec.Provider),
		Env: env, Path: env.Path(), Home: clifiles.Home(env, spec.Provider), Store: filepath.Join(dir, "inherited"),
	}
	if own, set := spec.AgentEnv["PATH"]; set {
		job.Path = filepath.SplitList(own)
	} else if executable, err := p.locate(job.Path, spec); err == nil {
		job.Path = job.Path.With(filepath.Dir(executable))
	}
	if keep.agentHome != "" {
		job.PrivateHome = filepath.Join(dir, keep.agentHome)
	} else {
		job.Home = filepath.Clean(cmp.Or(spec.AgentEnv[spec.Provider.Describe().HomeVariable], job.Home))
	}
	copies := p.profile(dir)
	copies.Lock()
	defer copies.Unlock()
	return job.Prepare()
}
