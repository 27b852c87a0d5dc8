// Package workspace is the verbs diff, merge, land and clean, which mean the same for
// every noun that works in a workspace.
package workspace

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/progress"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/render"
	"github.com/firefly-bridge/firefly/pkg/client"
)

// Noun is something that has a workspace.
type Noun struct {
	// Name is its command, such as "job".
	Name     string
	Complete cobra.CompletionFunc
	Diff     func(*client.Client, context.Context, string) (api.Diff, error)
	Merge    func(*client.Client, context.Context, string, api.MergeOptions) (api.MergeReport, error)
	Clean    func(*client.Client, context.Context, string, api.CleanOptions) (api.CleanReport, error)
	// Land and Look are for a noun that can land. Repairs says that it has an agent to give a failure back to.
	Land    func(*client.Client, context.Context, string, api.LandOptions) (api.Landing, error)
	Look    progress.Look
	Repairs bool
}

// describe puts the noun into a command's help, wherever that says NOUN.
func (n Noun) describe(cmd *cobra.Command) *cobra.Command {
	for _, text := range []*string{&cmd.Short, &cmd.Long, &cmd.Example} {
		if strings.ContainsAny(n.Name[:1], "aeiou") {
			*text = strings.ReplaceAll(*text, " a NOUN", " an NOUN")
		}
		*text = strings.ReplaceAll(*text, "NOUN", n.Name)
	}
	return cmd
}

type diffOptions struct {
	Stat, JSON bool
}

// DiffCommand returns "firefly NOUN diff".
func (n Noun) DiffCommand(env *command.Env) *cobra.Command {
	var opts diffOptions
	cmd := n.describe(&cobra.Command{
		Use:   "diff [flags] ID",
		Short: "Show what a NOUN has changed",
		Long: `Show what a NOUN has changed so far, committed or not, as a patch. For a
worktree, that is exactly what merge would add. In a private folder, every file
is shown as new. A directory is compared with its HEAD at submission, so your
own changes show too.`,
		Example: `  firefly NOUN diff docs
  firefly NOUN diff --stat docs`,
		Args:              command.Args("ID"),
		ValidArgsFunction: command.FirstArg(n.Complete),
		RunE:              func(cmd *cobra.Command, args []string) error { return n.runDiff(cmd.Context(), env, opts, args[0]) },
	})
	cmd.Flags().BoolVar(&opts.Stat, "stat", false, "list the files and count their changed lines")
	command.JSONFlag(cmd, &opts.JSON)
	return cmd
}

func (n Noun) runDiff(ctx context.Context, env *command.Env, opts diffOptions, id string) error {
	c, err := env.Connect(ctx)
	if err != nil {
		return err
	}
	diff, err := n.Diff(c, ctx, id)
	switch {
	case err != nil:
		return err
	case opts.JSON:
		return env.Out.JSON(diff)
	case len(diff.Files) == 0:
		env.Hintf("Nothing has changed.")
	case opts.Stat:
		printStat(env.Out, diff.Files)
	default:
		printPatch(env.Out, diff.Patch)
	}
	for _, warning := range diff.Warnings {
		env.Warnf("%s", warning)
	}
	if diff.Truncated {
		env.Warnf("the change is too large to show whole; look at it with git in the workspace")
	}
	return nil
}

func printStat(out *render.Output, files []api.FileChange) {
	table := out.Table("ADDED", "DELETED", "FILE")
	for _, file := range files {
		name := file.Path
		if file.From != "" {
			name = file.From + " -> " + name
		}
		if file.Binary {
			table.Row("binary", "", name)
		} else {
			table.Row(render.Good(fmt.Sprint("+", file.Added)), render.Bad(fmt.Sprint("-", file.Deleted)), name)
		}
	}
	table.Print()
}

// printPatch gives a pipe the exact patch, and a terminal git's colours.
func printPatch(out *render.Output, patch string) {
	if !out.IsTerminal() {
		out.Text(patch)
		return
	}
	inHeader := false
	for line := range strings.Lines(patch) {
		line = strings.TrimSuffix(line, "\n")
		inHeader = strings.HasPrefix(line, "diff ") || inHeader && !strings.HasPrefix(line, "@@")
		shown := strings.ReplaceAll(line, "\t", "    ")
		switch {
		case inHeader:
			out.Linef("%s", render.Bold(shown))
		case strings.HasPrefix(line, "@@"):
			out.Linef("%s", render.Busy(shown))
		case strings.HasPrefix(line, "+"):
			out.Linef("%s", render.Good(shown))
		case strings.HasPrefix(line, "-"):
			out.Linef("%s", render.Bad(shown))
		default:
			out.Linef("%s", shown)
		}
	}
}

type mergeOptions struct {
	OnNode, Force, JSON bool
}

// MergeCommand returns "firefly NOUN merge".
func (n Noun) MergeCommand(env *command.Env) *cobra.Command {
	var opts mergeOptions
	cmd := n.describe(&cobra.Command{
		Use:   "merge [flags] ID",
		Short: "Merge a NOUN's worktree into your checkout",
		Long: `Merge a NOUN's worktree into the checkout that it came from, on whichever branch
that has checked out. It merges exactly what diff shows, or changes nothing. It
refuses if there is a conflict, if an uncommitted change of yours is in the way,
or if the work builds on commits that the branch lacks. No git hook runs.

Work done on another node is fetched into the checkout of the current directory,
and merged there. With FIREFLY_URL set, it is merged on its node.`,
		Example:           `  firefly NOUN merge docs && firefly NOUN clean docs`,
		Args:              command.Args("ID"),
		ValidArgsFunction: command.FirstArg(n.Complete),
		RunE:              func(cmd *cobra.Command, args []string) error { return n.runMerge(cmd.Context(), env, opts, args[0]) },
	})
	if n.Repairs {
		cmd.Flags().BoolVar(&opts.Force, "force", false, "merge even if the work has not passed its check, or has changed since")
	}
	cmd.Flags().BoolVar(&opts.OnNode, "on-node", false, "merge another node's work into its checkout there, and not into this one")
	command.JSONFlag(cmd, &opts.JSON)
	return cmd
}

func (n Noun) runMerge(ctx context.Context, env *command.Env, opts mergeOptions, id string) (err error) {
	request := api.MergeOptions{Force: opts.Force}
	if !opts.OnNode && env.URL == "" {
		if request.FetchInto, err = os.Getwd(); err != nil {
			return fmt.Errorf("the current directory is gone; change to your checkout: %w", err)
		}
	}
	c, err := env.Connect(ctx)
	if err != nil {
		return err
	}
	merge, err := n.Merge(c, ctx, id, request)
	switch {
	case err != nil:
		return err
	case opts.JSON:
		return env.Out.JSON(merge)
	case merge.Outcome == api.MergeUpToDate:
		env.Out.Linef("%s already has everything on %s", merge.Into, merge.Branch)
	default:
		env.Out.Linef("merged %s into %s in %s, now at %.12s", merge.Branch, merge.Into, merge.Checkout, merge.Commit)
	}
	for _, warning := range merge.Warnings {
		env.Warnf("%s", warning)
	}
	env.Hintf("Remove the worktree with: firefly %s clean %s", n.Name, id)
	return nil
}

type cleanOptions struct {
	api.CleanOptions
	JSON bool
}

// CleanCommand returns "firefly NOUN clean".
func (n Noun) CleanCommand(env *command.Env) *cobra.Command {
	var opts cleanOptions
	cmd := n.describe(&cobra.Command{
		Use:   "clean [flags] ID...",
		Short: "Remove worktrees and private folders",
		Long: `Remove each NOUN's worktree and branch, or its private folder. Work that is not
merged, and a private folder with files in it, are kept unless you add --force.
That saves the work in a commit, which git keeps for about two weeks.
A directory of your own is never removed, and the NOUN's record stays.`,
		Example: `  firefly NOUN clean docs tests
  firefly NOUN clean --force experiment`,
		Args:              command.Args("ID..."),
		ValidArgsFunction: n.Complete,
		RunE:              func(cmd *cobra.Command, ids []string) error { return n.runClean(cmd.Context(), env, opts, ids) },
	})
	cmd.Flags().BoolVar(&opts.Force, "force", false, "remove unmerged work too, and print a commit that holds it")
	command.JSONFlag(cmd, &opts.JSON)
	return cmd
}

func (n Noun) runClean(ctx context.Context, env *command.Env, opts cleanOptions, ids []string) error {
	c, err := env.Connect(ctx)
	if err != nil {
		return err
	}
	return env.Each(ctx, ids, func(id string) error {
		removed, err := n.Clean(c, ctx, id, opts.CleanOptions)
		switch {
		case err != nil:
			return err
		case opts.JSON:
			return env.Out.JSON(removed)
		case removed.Workspace == "":
			env.Out.Linef("%s: nothing to remove", id)
		case removed.Branch == "":
			env.Out.Linef("%s: removed %s", id, removed.Workspace)
		default:
			env.Out.Linef("%s: removed %s and its worktree", id, removed.Branch)
		}
		if removed.Saved != "" {
			env.Out.Linef("%s: its work is saved as commit %s in %s", id, removed.Saved, removed.SavedIn)
			env.Hintf("To get it back within two weeks, run there: git worktree add NEW-FOLDER %.12s", removed.Saved)
		}
		return nil
	})
}
