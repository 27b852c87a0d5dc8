package job

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/client"
)

func execCommand(env *command.Env) *cobra.Command {
	return &cobra.Command{
		Use:   "exec ID -- COMMAND...",
		Short: "Run a command in a job's workspace",
		Long: `Run a command in a job's workspace, on whichever machine has it. Standard input,
output and error pass through, and the exit status is the command's. Ctrl-C ends
the command and all that it started.

The command has no terminal and no sandbox, and no shell reads its arguments.
What it changes in a worktree becomes part of the job's work.`,
		Example: `  firefly job exec docs -- go test ./...
  firefly job exec docs -- sh -c 'git log | head'`,
		DisableFlagsInUseLine: true,
		Args: func(cmd *cobra.Command, args []string) error {
			switch {
			case len(args) == 0 || cmd.ArgsLenAtDash() == 0:
				return command.Usagef("ID is missing")
			case len(args) == 1 || strings.TrimSpace(args[1]) == "":
				return command.Usagef("COMMAND is missing")
			case cmd.ArgsLenAtDash() != 1:
				return command.Usagef("put -- between the ID and the command")
			case slices.ContainsFunc(args, func(arg string) bool { return !utf8.ValidString(arg) }):
				return command.Usagef("an argument is not UTF-8 text; pass such bytes on standard input")
			}
			return nil
		},
		ValidArgsFunction: command.FirstArg(env.CompleteJobs(func(job api.Job) bool { return job.Workspace != "" && job.Cleaned == nil })),
		RunE: func(cmd *cobra.Command, args []string) error {
			c, err := env.Connect(cmd.Context())
			if err != nil {
				return err
			}
			stdout, stderr := env.Out.Stream(), env.Err.Stream()
			defer stdout.Close()
			defer stderr.Close()
			exit, err := c.ExecJob(cmd.Context(), args[0], api.Program(args[1:]...), client.Streams{Stdin: env.In, Stdout: stdout, Stderr: stderr})
			if err != nil || exit.Status == 0 {
				return err
			}
			return command.ExitStatus(exit.Status)
		},
	}
}
