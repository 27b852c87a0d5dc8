package command

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/client"
)

// TakeGroup lets a verb whose arguments are jobs take --group in their place. Only the group's
// jobs that pass the test are acted on, and a nil test passes all.
func TakeGroup(env *Env, cmd *cobra.Command, wanted func(api.Job) bool) *cobra.Command {
	var group string
	cmd.Flags().StringVar(&group, "group", "", "act on the jobs of `GROUP`, and not on IDs")
	checkArgs, run := cmd.Args, cmd.RunE
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		switch {
		case !cmd.Flags().Changed("group"):
			return checkArgs(cmd, args)
		case len(args) > 0:
			return Usagef("give either IDs or --group")
		case strings.TrimSpace(group) == "":
			return Usagef("--group is empty")
		}
		return nil
	}
	cmd.RunE = func(cmd *cobra.Command, ids []string) (err error) {
		if group != "" {
			if ids, err = env.groupIDs(cmd.Context(), group, wanted); err != nil {
				return err
			}
		}
		return run(cmd, ids)
	}
	return cmd
}

// groupIDs returns the oldest first.
func (e *Env) groupIDs(ctx context.Context, group string, wanted func(api.Job) bool) (ids []string, _ error) {
	c, err := e.Connect(ctx)
	if err != nil {
		return nil, err
	}
	jobs, err := client.Collect(c.Jobs(ctx, api.JobFilter{Group: group, All: true}))
	if err == nil && len(jobs) == 0 {
		return nil, fmt.Errorf("no job is in the group %q; see them with: firefly job list", group)
	}
	for _, job := range slices.Backward(jobs) {
		if wanted == nil || wanted(job) {
			ids = append(ids, job.ID)
		}
	}
	return ids, err
}
