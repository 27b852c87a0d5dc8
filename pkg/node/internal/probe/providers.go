package probe

import (
	"context"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/node/internal/inherit"
	"github.com/firefly-bridge/firefly/pkg/node/internal/subprocess"
	"github.com/firefly-bridge/firefly/pkg/node/internal/userenv"
)

// upkeep is what a provider's CLI needs on a machine beyond what its description says.
// Dir is always the profile's folder, and any of the functions may be nil.
type upkeep struct {
	// isolate gives the workers private homes. A change in what it returns ends the warm ones.
	isolate func(env *userenv.Env, dir string, vars environments) (state []string, _ error)
	// readSettings looks at the user's own files of settings, which workers do not load.
	readSettings func(env *userenv.Env, spec nodeproto.CLISpec) ownSettings
	// listModels returns the CLI's list of models. It renews the sign-in if that is due.
	listModels     func(ctx context.Context, cli subprocess.Command, dir string) (modelList, error)
	trySandbox     func(ctx context.Context, cli subprocess.Command, profile string) *api.Error
	deleteSessions func(p *Prober, ctx context.Context, dir string, request nodeproto.DeleteSessionsRequest) error

	// layout says where the user and a project set the CLI up, and agentHome names the jobs' private home in dir, if they have one.
	layout    inherit.Layout
	agentHome string
}

func upkeepOf(provider config.Provider) upkeep {
	return map[config.Provider]upkeep{
		config.Codex: {
			isolate: isolateCodex, readSettings: readCodexSettings, listModels: listCodexModels, trySandbox: tryCodexSandbox,
			deleteSessions: (*Prober).deleteCodexSessions, layout: inherit.CodexLayout(), agentHome: codexAgentHome,
		},
		config.Claude: {
			readSettings: readClaudeSettings, trySandbox: tryClaudeSandbox, deleteSessions: (*Prober).deleteClaudeSessions,
			layout: inherit.ClaudeLayout(),
		},
		config.Gemini:   {readSettings: readGeminiSettings, trySandbox: tryEnclosure},
		config.OpenCode: {readSettings: readOpenCodeSettings, trySandbox: tryEnclosure},
		config.ACP:      {trySandbox: tryEnclosure},
	}[provider]
}
