package workspace

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/client"
)

// OrphanCommand returns "firefly orphan".
func OrphanCommand(env *command.Env) *cobra.Command {
	orphan := Noun{
		Name: "orphan", Complete: cobra.NoFileCompletions,
		Diff: (*client.Client).OrphanDiff, Merge: (*client.Client).MergeOrphan, Clean: (*client.Client).CleanOrphan,
	}
	return command.Group(&cobra.Command{
		Use:   "orphan",
		Short: "Find and remove workspaces that belong to no job",
		Long: `An orphan is a worktree or private folder whose job, workflow run or agent is not
in the database. A restore leaves one for each that was made after the backup.`,
		Example: `  firefly orphan list
  firefly orphan diff docs
  firefly orphan merge docs && firefly orphan clean docs`,
	}, listOrphansCommand(env), orphan.DiffCommand(env), orphan.MergeCommand(env), orphan.CleanCommand(env))
}

func listOrphansCommand(env *command.Env) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "list [flags]",
		Short:   "List the orphans on every node",
		Long:    `List the orphans on every node. A node that cannot be asked gets a warning.`,
		Example: `  firefly orphan list --json | jq -r '.data[].id' | xargs firefly orphan clean`,
		Args:    command.Args(),
		RunE:    func(cmd *cobra.Command, _ []string) error { return listOrphans(cmd.Context(), env, asJSON) },
	}
	command.JSONFlag(cmd, &asJSON)
	return cmd
}

func listOrphans(ctx context.Context, env *command.Env, asJSON bool) error {
	c, err := env.Connect(ctx)
	if err != nil {
		return err
	}
	orphans, err := c.Orphans(ctx)
	switch {
	case err != nil:
		return err
	case asJSON:
		return env.Out.JSON(orphans)
	case len(orphans.Data) == 0:
		env.Hintf("There are no orphans.")
	default:
		table := env.Out.Table("ID", "NODE", "BRANCH", "CHECKOUT", "WORKSPACE")
		for _, orphan := range orphans.Data {
			table.Row(orphan.ID, orphan.Node, orphan.Branch, orphan.Checkout, orphan.Workspace)
		}
		table.Print()
	}
	for _, warning := range orphans.Warnings {
		env.Warnf("%s", warning)
	}
	return nil
}
