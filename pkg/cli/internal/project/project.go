// Package project is "firefly project".
package project

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/render"
	"github.com/firefly-bridge/firefly/pkg/client"
	settings "github.com/firefly-bridge/firefly/pkg/internal/project"
)

// Command returns "firefly project".
func Command(env *command.Env) *cobra.Command {
	return command.Group(&cobra.Command{
		Use:   "project",
		Short: "Tell Firefly how a repository is set up and tested",
		Long: `The file .firefly.toml, at the top of a repository, says how a new worktree is
set up and how work in it is checked. It runs commands, so Firefly uses it only
after you trust it. Trust it again after each change.`,
		Example: `  firefly project init
  firefly job submit --worktree --land --wait "Fix the failing test"`,
	}, initCommand(env), trustCommand(env), showCommand(env), queueCommand(env))
}

// verb completes cmd as one that acts on the checkout around a directory, and shows the result.
func verb(env *command.Env, cmd *cobra.Command, onNodes bool, act func(context.Context, *client.Client, api.ProjectRef) (api.Project, error)) *cobra.Command {
	var ref api.ProjectRef
	var asJSON bool
	command.JSONFlag(cmd, &asJSON)
	if onNodes {
		cmd.Flags().StringVar(&ref.Node, "node", "", "the checkout is on the machine `NODE` (default: local)")
	}
	cmd.Args, cmd.ValidArgsFunction = command.OptionalArg("DIR"), cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if ref.Workspace = strings.Join(args, ""); !strings.HasPrefix(ref.Workspace, "~") {
			if ref.Workspace, err = env.Dir(ref.Workspace, "give DIR as an absolute path on the machine that has the checkout"); err != nil {
				return err
			}
		}
		c, err := env.Connect(cmd.Context())
		if err != nil {
			return err
		}
		project, err := act(cmd.Context(), c, ref)
		switch {
		case err != nil:
			return err
		case asJSON:
			return env.Out.JSON(project)
		}
		show(env, project)
		showAgentFiles(env, project.AgentFiles)
		return nil
	}
	return cmd
}

func show(env *command.Env, project api.Project) {
	env.Out.Linef("%s: %s", filepath.Join(project.Checkout, api.ProjectFile), render.State(project.Trust))
	if project.Text != "" {
		env.Out.Linef("\n%s", render.Block(strings.TrimSpace(project.Text)))
	}
	switch project.Trust {
	case api.ProjectMissing:
		if len(project.AgentFiles) == 0 {
			env.Hintf("Write one with: firefly project init")
		}
	case api.ProjectChanged:
		env.Out.Linef("\n%s\n\n%s", render.Bold("The trusted version, which still counts:"), render.Block(strings.TrimSpace(project.TrustedText)))
		fallthrough
	case api.ProjectUntrusted:
		env.Hintf("If you agree with the file, run: firefly project trust")
	case api.ProjectTrusted:
	}
}

func initCommand(env *command.Env) *cobra.Command {
	return verb(env, &cobra.Command{
		Use:   "init [flags] [DIR]",
		Short: "Write and trust a .firefly.toml",
		Long: `Write a .firefly.toml for the Go, Node, Rust, Python or Make project in this
checkout, trust it, and show it. A file that is there already is never replaced.`,
		Example: `  firefly project init && git add .firefly.toml`,
	}, false, func(ctx context.Context, c *client.Client, ref api.ProjectRef) (api.Project, error) {
		project, err := c.Project(ctx, ref)
		if err != nil {
			return project, err
		}
		path := filepath.Join(project.Checkout, api.ProjectFile)
		if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
			return project, fmt.Errorf("%s exists already; read it with `firefly project show`, then run `firefly project trust`", path)
		}
		text, err := settings.Draft(os.DirFS(project.Checkout))
		if err != nil {
			return project, fmt.Errorf("%w in %s; write %s with a line such as check = \"./test.sh\", then run `firefly project trust`", err, project.Checkout, api.ProjectFile)
		}
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil { //nolint:gosec // a file of the repository; the umask decides
			return project, err
		}
		return c.TrustProject(ctx, api.TrustProject{ProjectRef: ref, Text: text})
	})
}

func trustCommand(env *command.Env) *cobra.Command {
	var revoke bool
	cmd := verb(env, &cobra.Command{
		Use:   "trust [flags] [DIR]",
		Short: "Trust a checkout's .firefly.toml, hooks, rules and skills",
		Long: `Trust the .firefly.toml of this checkout as it is now, and show it. Read it first:
its setup runs in each new worktree with all your rights.

This also trusts the checkout's hooks, permission rules, skills, commands and MCP
servers as they are now, for the profiles that inherit them, and lists them.`,
		Example: `  firefly project show && firefly project trust`,
	}, true, func(ctx context.Context, c *client.Client, ref api.ProjectRef) (api.Project, error) {
		return c.TrustProject(ctx, api.TrustProject{ProjectRef: ref, Revoke: revoke})
	})
	cmd.Flags().BoolVar(&revoke, "revoke", false, "end the trust, so that jobs use no version of the file")
	return cmd
}

func showCommand(env *command.Env) *cobra.Command {
	return verb(env, &cobra.Command{
		Use:   "show [flags] [DIR]",
		Short: "Show a checkout's .firefly.toml, and whether it is trusted",
		Long: `Show the .firefly.toml of this checkout. If it has changed since you trusted it,
also show the trusted version, which jobs still use. Then list the hooks,
permission rules, skills, commands and MCP servers that jobs can inherit from
the checkout.`,
		Example: `  firefly project show`,
	}, true, func(ctx context.Context, c *client.Client, ref api.ProjectRef) (api.Project, error) {
		return c.Project(ctx, ref)
	})
}

func queueCommand(env *command.Env) *cobra.Command {
	return command.List(env, &cobra.Command{
		Use:     "queue",
		Short:   "List the work that is landing",
		Long:    `List the jobs, runs and agents in the queue of every branch, oldest first.`,
		Example: `  firefly project queue`,
	}, (*client.Client).Landings, func(env *command.Env, queued []api.QueuedWork) {
		if len(queued) == 0 {
			env.Hintf("Nothing is landing.")
			return
		}
		table := env.Out.Table("ID", "NAME", "STATE", "BRANCH", "NODE", "CHECKOUT", "NOTE")
		for _, work := range queued {
			table.Row(work.ID, work.Name, render.State(work.Landing.State), work.Landing.Branch, work.Node, work.Checkout, work.Landing.Message)
		}
		table.Print()
	})
}
