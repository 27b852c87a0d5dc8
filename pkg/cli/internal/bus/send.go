package bus

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/client"
)

type sendOptions struct {
	Run            runFlag
	Message        api.SendBusMessage
	IdempotencyKey string
	JSON           bool
}

func sendCommand(env *command.Env) *cobra.Command {
	var opts sendOptions
	cmd := &cobra.Command{
		Use:   "send [flags] TEXT",
		Short: "Send a message to agents, and print its ID",
		Long: `Send a message from you to agents of a run, and print its ID. It goes to all of
the recipients or, if one cannot take it, to none.

By default it waits in each inbox until the agent looks. With --delivery direct
it also appears in the agent's session, and wakes an idle agent.`,
		Example: `  firefly bus send --run release --recipient web --recipient api "Freeze at noon"
  git diff | firefly bus send --run release --recipient review --delivery direct -`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(opts.Message.Recipients) == 0 {
				return command.Usagef("--recipient is missing; nothing is broadcast")
			}
			return command.Args("TEXT")(cmd, args)
		},
		RunE: func(cmd *cobra.Command, args []string) error { return runSend(cmd.Context(), env, opts, args[0]) },
	}
	opts.Run.add(env, cmd)
	flags := cmd.Flags()
	flags.StringSliceVar(&opts.Message.Recipients, "recipient", nil, "an `AGENT` to send to; repeat it, or use commas, for several")
	command.ChoiceFlag(cmd, &opts.Message.Delivery, "delivery", []api.DeliveryMethod{api.DeliverInbox, api.DeliverDirect}, "`HOW` to deliver: inbox (the default) or direct")
	flags.StringVar(&opts.Message.ReplyTo, "reply-to", "", "answer the message with this `ID`")
	flags.StringVar(&opts.IdempotencyKey, "idempotency-key", "", "send nothing new if the command is repeated with this `KEY`")
	command.JSONFlag(cmd, &opts.JSON)
	command.CompleteFlag(cmd, "recipient", opts.Run.completeMembers(env))
	return cmd
}

func runSend(ctx context.Context, env *command.Env, opts sendOptions, text string) (err error) {
	if opts.Message.Text, err = env.Text(ctx, "TEXT", text); err != nil {
		return err
	}
	c, run, err := opts.Run.open(ctx, env)
	if err != nil {
		return err
	}
	message, err := c.SendBusMessage(ctx, run.ID, opts.Message, client.IdempotencyKey(opts.IdempotencyKey))
	if err != nil {
		return err
	}
	for _, delivery := range message.Deliveries {
		if delivery.Detail != "" {
			env.Warnf("%s: %s", delivery.RecipientName, delivery.Detail)
		}
	}
	if message.Delivery == api.DeliverInbox {
		env.Err.Linef("This woke nobody: it waits until each recipient looks in its inbox. To start a turn, use --delivery direct.")
	}
	if opts.JSON {
		return env.Out.JSON(message)
	}
	env.Out.Linef("%s", message.ID)
	return nil
}
