// Package node is "firefly node".
package node

import (
	"context"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/client"
)

// Command returns "firefly node".
func Command(env *command.Env) *cobra.Command {
	return command.Group(&cobra.Command{
		Use:   "node",
		Short: "Enroll other machines for jobs and agents",
		Long: `A node is a machine that jobs and agents can run on. "local" is this one. Another
needs Firefly installed and a CLI signed in, and is reached through your own ssh
and ssh config. Its work runs under its own systemd, and outlives the connection.`,
		Example: `  firefly node add build --ssh me@build.example.org
  firefly job submit --node build --worktree "Add a --quiet flag"`,
	},
		addCommand(env),
		listCommand(env),
		reconnectCommand(env),
		upgradeCommand(env),
		forgetCommand(env),
	)
}

// authSock is this terminal's ssh-agent, which the service cannot know of.
func authSock() string { return os.Getenv("SSH_AUTH_SOCK") }

func addCommand(env *command.Env) *cobra.Command {
	var destination string
	cmd := change(env, &cobra.Command{
		Use:   "add [flags] NAME --ssh DESTINATION",
		Short: "Enroll a machine",
		Long: `Enroll a machine, and check its version of Firefly, its tmux and its linger.

Its host key is pinned: the one in your known_hosts, or else the one that it
presents now. ssh never prompts, so a key with a passphrase must be in the
ssh-agent of this terminal, which the service goes on using.`,
		Example: `  firefly node add build --ssh me@build.example.org
  firefly node add lab --ssh ssh://me@192.0.2.7:2222`,
	}, func(c *client.Client, ctx context.Context, name string) (api.Node, error) {
		return c.AddNode(ctx, api.AddNode{Name: name, SSH: destination, AuthSock: authSock()})
	}, func(node api.Node) {
		env.Out.Linef("%s", node.Name)
		printConnected(env, node)
	})
	cmd.Flags().StringVar(&destination, "ssh", "", "what you would give ssh: a `DESTINATION` such as user@host")
	cmd.ValidArgsFunction = cobra.NoFileCompletions
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if strings.TrimSpace(destination) == "" {
			return command.Usagef("--ssh is needed, as in --ssh me@host")
		}
		return nil
	}
	return cmd
}

func reconnectCommand(env *command.Env) *cobra.Command {
	var repin bool
	cmd := change(env, &cobra.Command{
		Use:   "reconnect [flags] NAME",
		Short: "Connect a node again, with this terminal's ssh-agent",
		Long: `Connect a node again, at once and with the ssh-agent of this terminal. The service
reconnects by itself, so this is for after you have unlocked a key, logged in
again or fixed the node. Work on the node carries on.`,
		Example: `  ssh-add && firefly node reconnect build
  firefly node reconnect --repin build`,
	}, func(c *client.Client, ctx context.Context, name string) (api.Node, error) {
		return c.ReconnectNode(ctx, name, api.ReconnectNode{AuthSock: authSock(), Repin: repin})
	}, func(node api.Node) { printConnected(env, node) })
	cmd.Flags().BoolVar(&repin, "repin", false, "pin the host key again, after the machine was given another")
	return cmd
}

func upgradeCommand(env *command.Env) *cobra.Command {
	return change(env, &cobra.Command{
		Use:   "upgrade [flags] NAME",
		Short: "Bring a node to this version of Firefly",
		Long: `Copy this machine's firefly-node and firefly-spawner to ~/.local/lib/firefly on a
node, and restart its services on them. That needs no root, but the same kind of
processor. If the node's own package has those very programs, it goes back to them.

A node with unfinished work is refused. So is a node that has no systemd: install
the new version there, and restart its "firefly serve".`,
		Example: `  firefly node upgrade build`,
	}, func(c *client.Client, ctx context.Context, name string) (api.Node, error) {
		return c.UpgradeNode(ctx, name, api.UpgradeNode{AuthSock: authSock()})
	}, func(node api.Node) { printConnected(env, node) })
}

// change completes cmd as a command that changes one node.
func change(
	env *command.Env, cmd *cobra.Command, request func(*client.Client, context.Context, string) (api.Node, error), show func(api.Node),
) *cobra.Command {
	cmd.ValidArgsFunction = command.FirstArg(env.CompleteNodes())
	return command.Apply(env, "NAME", cmd, request, show)
}

func printConnected(env *command.Env, node api.Node) {
	env.Err.Linef("%s is %s: %s, Firefly %s", node.Name, node.State, node.Account, node.Version)
	for _, key := range node.HostKeys {
		env.Err.Linef("pinned host key: %s", key)
	}
	for _, warning := range node.Warnings {
		env.Warnf("%s: %s", node.Name, warning)
	}
}
