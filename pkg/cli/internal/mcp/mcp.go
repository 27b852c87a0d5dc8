// Package mcp is "firefly mcp": an MCP server on stdio that passes every call on to the shared service.
//
// It keeps no state but the name of its lease, so the host's session outlives a
// restart of the service. A call that may have had effects is never sent twice.
package mcp

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"sync"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/internal/hostproto"
	"github.com/firefly-bridge/firefly/pkg/internal/paths"
)

// Command returns "firefly mcp".
func Command(env *command.Env) *cobra.Command {
	var host hostproto.Host
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Serve Firefly's tools to an MCP host, on stdio",
		Long: `Serve Firefly's tools to an MCP host such as Claude Code or Codex, which runs
this command itself. It starts the service if none is running; without systemd,
that service exits when no host and no work remains.

A host is not the owner. All hosts share one identity, "mcp", and see only its
jobs, by default with the scopes jobs:read, jobs:submit, jobs:control,
workflows:read and workflows:run.`,
		Example: `  claude mcp add --scope user firefly -- firefly mcp
  codex mcp add firefly -- firefly mcp
  claude mcp add firefly -- firefly mcp --scope jobs:read`,
		Args: command.Args(),
		RunE: func(cmd *cobra.Command, _ []string) error { return run(cmd.Context(), env, host) },
	}
	command.ChoicesFlag(cmd, &host.Scopes, "scope", api.Scopes(), "hold this `SCOPE` instead of the defaults; may be repeated")
	cmd.Flags().StringSliceVar(&host.Profiles, "profile", nil, "allow only this `PROFILE`; may be repeated")
	command.CompleteFlag(cmd, "profile", env.CompleteProfiles())
	return cmd
}

func run(ctx context.Context, env *command.Env, host hostproto.Host) error {
	host.Lease = rand.Text()
	if len(host.Scopes) == 0 {
		host.Scopes = []api.Scope{api.ScopeJobsRead, api.ScopeJobsSubmit, api.ScopeJobsControl, api.ScopeWorkflowsRead, api.ScopeWorkflowsRun}
	}
	p, err := paths.FromEnv()
	if err != nil {
		return err
	}
	daemon := newUpstream(p, host)
	if err := daemon.start(ctx); err != nil {
		return err
	}

	var holder sync.WaitGroup
	defer holder.Wait()
	held, release := context.WithCancel(ctx)
	defer release()
	holder.Go(func() { daemon.holdLease(held) })

	instructions := hostproto.Instructions
	if dir, err := os.Getwd(); err == nil {
		instructions += fmt.Sprintf(" This conversation's directory is %q.", dir)
	}
	server := hostproto.NewServer(instructions)
	server.AddReceivingMiddleware(daemon.forward)
	env.Hintf("Serving MCP on standard input and output. A host runs this command itself; see: firefly mcp --help")
	if err := server.Run(ctx, &stdio{in: env.In, out: env.Out}); ctx.Err() == nil {
		return err
	}
	// A signal is the other way in which a host says that it is done.
	return nil
}
