package bus

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/render"
	"github.com/firefly-bridge/firefly/pkg/client"
)

type messagesOptions struct {
	Run            runFlag
	MarkRead, JSON bool
}

func messagesCommand(env *command.Env) *cobra.Command {
	var opts messagesOptions
	cmd := &cobra.Command{
		Use:   "messages",
		Short: "Show a run's messages and their receipts",
		Long: `Show a run's messages, oldest first, each with what is known of its deliveries:
queued (on the controller), on_node, read (by the inbox tool), submitted (to the
agent's CLI), included (seen in its session), uncertain, failed or canceled.`,
		Example: `  firefly bus messages --run release --mark-read`,
		Args:    command.Args(),
		RunE:    func(cmd *cobra.Command, _ []string) error { return runMessages(cmd.Context(), env, opts) },
	}
	opts.Run.add(env, cmd)
	cmd.Flags().BoolVar(&opts.MarkRead, "mark-read", false, "mark the messages to you as read")
	command.JSONFlag(cmd, &opts.JSON)
	return cmd
}

func runMessages(ctx context.Context, env *command.Env, opts messagesOptions) error {
	c, run, err := opts.Run.open(ctx, env)
	if err != nil {
		return err
	}
	// Marking comes first, so that nothing is marked that is not then shown.
	if opts.MarkRead {
		if _, err := c.MarkBusRead(ctx, run.ID); err != nil {
			return err
		}
	}
	if opts.JSON {
		return command.PrintList(env, c.BusMessages(ctx, run.ID))
	}
	if run.Messages == 0 {
		env.Hintf("The run has no messages. Send one with: firefly bus send --run %s --recipient AGENT TEXT", run.ID)
	}
	for message, err := range c.BusMessages(ctx, run.ID) {
		if err != nil {
			return err
		}
		printMessage(env.Out, message)
	}
	return nil
}

func printMessage(out *render.Output, message api.BusMessage) {
	about := message.ID + ", " + string(message.Delivery)
	if message.ReplyTo != "" {
		about += ", in reply to " + message.ReplyTo
	}
	out.Linef("%s  %s  %s", render.Bold(cmp.Or(message.SenderName, message.Sender)), message.CreatedAt.Local().Format(time.DateTime), render.Faint(about))
	out.Itemf(render.Block(message.Text), "  │ ")
	for _, delivery := range message.Deliveries {
		detail := ""
		if delivery.Detail != "" {
			detail = " (" + delivery.Detail + ")"
		}
		out.Linef("  → %s: %s%s", cmp.Or(delivery.RecipientName, delivery.Recipient), styled(delivery.State), detail)
	}
	out.Linef("")
}

func styled(state api.DeliveryState) render.Styled {
	switch state {
	case api.DeliveryRead, api.DeliveryIncluded:
		return render.Good(string(state))
	case api.DeliveryFailed, api.DeliveryCanceled:
		return render.Bad(string(state))
	case api.DeliveryUncertain:
		return render.Warn(string(state))
	default:
		return render.Busy(string(state))
	}
}

func outboxCommand(env *command.Env) *cobra.Command {
	var run runFlag
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "outbox [flags] AGENT",
		Short: "Show the messages that an agent could not send",
		Long: `Show the messages that an agent tried to send but that are still in its outbox.
That happens after "firefly agent revoke", or when the token that launched the
agent is no longer valid. This command sends nothing.`,
		Example:           `  firefly bus outbox --run release web`,
		Args:              command.Args("AGENT"),
		ValidArgsFunction: command.FirstArg(run.completeMembers(env)),
		RunE: func(cmd *cobra.Command, args []string) error {
			return runOutbox(cmd.Context(), env, run, args[0], asJSON)
		},
	}
	run.add(env, cmd)
	command.JSONFlag(cmd, &asJSON)
	return cmd
}

func runOutbox(ctx context.Context, env *command.Env, flag runFlag, agent string, asJSON bool) error {
	c, run, err := flag.open(ctx, env)
	if err != nil {
		return err
	}
	if asJSON {
		return command.PrintList(env, c.BusOutbox(ctx, run.ID, agent))
	}
	messages, err := client.Collect(c.BusOutbox(ctx, run.ID, agent))
	if err == nil && len(messages) == 0 {
		env.Hintf("The outbox is empty.")
	}
	for _, message := range messages {
		env.Out.Linef("to %s  %s  %s", render.Bold(strings.Join(message.Recipients, ", ")), message.CreatedAt.Local().Format(time.DateTime), render.Faint(message.IdempotencyKey))
		env.Out.Itemf(render.Block(message.Text), "  │ ")
	}
	return err
}
