package job

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/progress"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/render"
	"github.com/firefly-bridge/firefly/pkg/client"
)

type decideOptions struct {
	Request string
	JSON    bool
}

func (o *decideOptions) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&o.Request, "request", "", "decide only on the request with this `ID`, as \"firefly attention\" gives it")
	command.JSONFlag(cmd, &o.JSON)
}

func awaitsApproval(job api.Job) bool { return job.Approval != nil }

func approveCommand(env *command.Env) *cobra.Command {
	var (
		opts   decideOptions
		forJob bool
	)
	cmd := &cobra.Command{
		Use:   "approve [flags] ID",
		Short: "Let a job's agent do what it has asked",
		Long: `Let a job's agent run the command, or make the edit, that it is asking about. A
job asks only with --approvals ask, or with approvals = "ask" in its profile.

The request is shown first, and on a terminal you confirm it. With --request,
nothing is approved unless the job is still waiting on the request with that ID.`,
		Example: `  firefly job approve docs
  firefly job approve docs --for-job --request apr_k3x7a2m4q6zt`,
		Args:              command.Args("ID"),
		ValidArgsFunction: command.FirstArg(env.CompleteJobs(awaitsApproval)),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			return decide(ctx, env, opts, args[0], func(c *client.Client, job, request string) (api.Approval, error) {
				if env.CanAsk() {
					if err := env.Confirm(ctx, "Approve it?", "nothing was approved, and the job still waits"); err != nil {
						return api.Approval{}, err
					}
				}
				return c.ApproveJob(ctx, job, api.ApproveRequest{ApprovalID: request, ForJob: forJob})
			})
		},
	}
	cmd.Flags().BoolVar(&forJob, "for-job", false, "also approve the same command, or edits of the same files, for the rest of the job")
	opts.add(cmd)
	return cmd
}

func denyCommand(env *command.Env) *cobra.Command {
	var opts decideOptions
	cmd := &cobra.Command{
		Use:   "deny [flags] ID [REASON]",
		Short: "Refuse what a job's agent has asked",
		Long: `Refuse the command or the edit that a job's agent is asking about. The agent is
told the reason, and continues.`,
		Example:           `  firefly job deny docs "Do not publish; only build the site"`,
		Args:              command.OptionalArg("ID", "REASON"),
		ValidArgsFunction: command.FirstArg(env.CompleteJobs(awaitsApproval)),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			var reason string
			ctx := cmd.Context()
			if len(args) > 1 {
				if reason, err = env.Text(ctx, "REASON", args[1]); err != nil {
					return err
				}
			}
			return decide(ctx, env, opts, args[0], func(c *client.Client, job, request string) (api.Approval, error) {
				return c.DenyJob(ctx, job, api.DenyRequest{ApprovalID: request, Reason: reason})
			})
		},
	}
	opts.add(cmd)
	return cmd
}

// decide shows the request that a job waits on, and answers that one. The user may have seen only its beginning in a list.
func decide(ctx context.Context, env *command.Env, opts decideOptions, job string, answer func(c *client.Client, job, request string) (api.Approval, error)) error {
	c, err := env.Connect(ctx)
	if err != nil {
		return err
	}
	shown, err := c.JobApproval(ctx, job)
	if err != nil {
		return err
	}
	if opts.Request != "" && !strings.EqualFold(strings.TrimSpace(opts.Request), shown.ID) {
		return fmt.Errorf("%s now waits on another request than %s; see it with: firefly attention", shown.JobID, opts.Request)
	}
	progress.PrintApproval(env.Err, shown)
	decided, err := answer(c, shown.JobID, shown.ID)
	switch {
	case err != nil:
		return err
	case opts.JSON:
		return env.Out.JSON(decided)
	}
	env.Out.Linef("%s %s", decided.ID, render.State(decided.State))
	return nil
}
