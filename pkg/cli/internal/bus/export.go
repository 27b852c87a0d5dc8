package bus

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
)

// exportVersion changes when an older Firefly could no longer read an export.
const exportVersion = 1

// header is the first line of an export. Each further line is a message.
type header struct {
	Version int        `json:"firefly_bus_export"`
	Run     api.BusRun `json:"run"`
}

func (h *header) parse(line string) error {
	switch err := json.Unmarshal([]byte(line), h); {
	case h.Version > exportVersion:
		return errors.New("a newer Firefly wrote this; upgrade to import it")
	case err != nil:
		return fmt.Errorf("this is not how an export begins (%w); make one with: firefly bus export RUN", err)
	case h.Version != exportVersion:
		return errors.New("this is not how an export begins; make one with: firefly bus export RUN")
	}
	return nil
}

func exportCommand(env *command.Env) *cobra.Command {
	var run runFlag
	cmd := &cobra.Command{
		Use:   "export [flags] [--run] RUN",
		Short: "Print a run as JSON Lines",
		Long: `Print a run as JSON Lines: first the run with its members, then each message with
its receipts, oldest first.`,
		Example:           `  firefly bus export release > release.jsonl`,
		ValidArgsFunction: command.FirstArg(CompleteRuns(env)),
		Args: func(cmd *cobra.Command, args []string) error {
			if run.ref != "" {
				return command.Args()(cmd, args)
			}
			return command.Args("RUN")(cmd, args)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				run.ref = args[0]
			}
			return runExport(cmd.Context(), env, run)
		},
	}
	run.add(env, cmd)
	cmd.Flags().Bool("json", false, "print JSON, as this command always does")
	return cmd
}

func runExport(ctx context.Context, env *command.Env, flag runFlag) error {
	c, run, err := flag.open(ctx, env)
	if err != nil {
		return err
	}
	if err := env.Out.JSON(header{exportVersion, run}); err != nil {
		return err
	}
	// Those that come meanwhile are left out, so that the header's count shows a file that was cut short.
	left := run.Messages
	for message, err := range c.BusMessages(ctx, run.ID) {
		if left--; err != nil || left < 0 {
			return err
		}
		if err := env.Out.JSON(message); err != nil {
			return err
		}
	}
	return nil
}

func importCommand(env *command.Env) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "import [flags] FILE",
		Short: "Store an exported run, and print its new ID",
		Long: `Store an exported run under a new ID, and print that. It is archived from the
start: its messages can be read, and none is ever delivered.`,
		Example:           `  firefly bus messages --run "$(firefly bus import release.jsonl)"`,
		Args:              command.Args("FILE"),
		ValidArgsFunction: command.FirstArg(cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)),
		RunE:              func(cmd *cobra.Command, args []string) error { return runImport(cmd.Context(), env, args[0], asJSON) },
	}
	command.JSONFlag(cmd, &asJSON)
	return cmd
}

func runImport(ctx context.Context, env *command.Env, path string, asJSON bool) error {
	name, text, err := env.ReadText(ctx, path)
	if err != nil {
		return err
	}
	exported, err := parseExport(name, text)
	if err != nil {
		return err
	}
	c, err := env.Connect(ctx)
	if err != nil {
		return err
	}
	run, err := c.ImportBusRun(ctx, exported)
	return printCreated(env, run, asJSON, err)
}

func parseExport(name, text string) (api.ImportBusRun, error) {
	var head header
	messages, number := []api.BusMessage{}, 0
	for line := range strings.Lines(text) {
		switch number++; {
		case strings.TrimSpace(line) == "":
		case head.Version != 0:
			var message api.BusMessage
			if err := json.Unmarshal([]byte(line), &message); err != nil {
				return api.ImportBusRun{}, fmt.Errorf("%s:%d: this is not a message: %w", name, number, err)
			}
			messages = append(messages, message)
		default:
			if err := head.parse(line); err != nil {
				return api.ImportBusRun{}, fmt.Errorf("%s:%d: %w", name, number, err)
			}
		}
	}
	if head.Version == 0 {
		return api.ImportBusRun{}, fmt.Errorf("%s is empty", name)
	}
	if int64(len(messages)) != head.Run.Messages {
		return api.ImportBusRun{}, fmt.Errorf("%s has %d messages, and its first line says %d; export the run again", name, len(messages), head.Run.Messages)
	}
	return api.ImportBusRun{Run: head.Run, Messages: messages}, nil
}
