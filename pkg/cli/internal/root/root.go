// Package root assembles the tree of commands, from which the help, the man pages and the completions all come.
package root

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/cli/internal/access"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/agent"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/attention"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/bus"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/doctor"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/job"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/mcp"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/node"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/project"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/schedule"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/service"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/status"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/storage"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/template"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/workflow"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/workspace"
	"github.com/firefly-bridge/firefly/pkg/internal/buildinfo"
)

// Command returns "firefly" with every command below it.
func Command(env *command.Env) *cobra.Command {
	// Commands are listed in the order of their use. Cobra keeps this setting nowhere else.
	cobra.EnableCommandSorting = false
	root := command.Group(&cobra.Command{
		Use:     "firefly",
		Version: buildinfo.Version,
		Short:   "Use your signed-in coding CLIs as a local API and a durable job queue",
		Long: `Firefly turns the Codex and Claude Code CLIs that you are signed in to into a
local OpenAI- and Anthropic-compatible API, and a durable queue of agent jobs.

You can give a name or a unique prefix in place of any ID. "-" in place of a
text reads standard input. The exit status is 0 when done, 1 on failure, 2 for
wrong usage.

With FIREFLY_URL and FIREFLY_TOKEN set, commands reach that service over HTTP.`,
		Example: `  systemctl --user start firefly    # or: firefly serve
  eval "$(firefly env)"             # point OpenAI SDKs at it
  firefly ask "Name three uses of a pidfd"
  firefly job submit --worktree --wait "Document the flags"`,
	})
	root.SetUsageTemplate(usageTemplate)
	section(root, "Work:",
		job.AskCommand(env),
		job.Command(env),
		workflow.Command(env),
		schedule.Command(env),
		attention.Command(env),
		project.Command(env),
		template.Command(env),
		status.UsageCommand(env),
		status.SchedulerCommand(env),
		storage.AuditCommand(env),
	)
	section(root, "Fleet:",
		agent.Command(env),
		bus.Command(env),
		node.Command(env),
	)
	section(root, "Access:",
		access.ConsoleCommand(env),
		access.EnvCommand(env),
		access.TokenCommand(env),
		mcp.Command(env),
	)
	section(root, "Storage:",
		storage.BackupCommand(env),
		storage.RestoreCommand(env),
		storage.PruneCommand(env),
		workspace.OrphanCommand(env),
	)
	section(root, "Service:",
		service.ServeCommand(env),
		service.StopCommand(env),
		status.Command(env),
		status.ReloadCommand(env),
		attention.NotifyCommand(env),
		attention.EventsCommand(env),
		doctor.Command(env),
		status.VersionCommand(env),
	)
	for _, path := range localOnly() {
		cmd, _, _ := root.Find(strings.Fields(path))
		command.LocalOnly(env, cmd)
	}
	addShellSupport(root)
	return root
}

// localOnly lists the commands that use this machine's service or files, or that no token may run.
func localOnly() []string {
	return []string{
		"serve", "stop", "doctor", "mcp", "backup", "restore", "console", "project init", "project trust",
		"node add", "node reconnect", "node upgrade", "node forget", "agent profile add", "agent profile refresh", "agent profile remove",
	}
}

// section lists commands under a heading of the help.
func section(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}
