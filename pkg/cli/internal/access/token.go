// Package access is the commands that let a program or a browser in: "firefly token", "env" and "console".
package access

import (
	"cmp"
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/render"
	"github.com/firefly-bridge/firefly/pkg/client"
)

// TokenCommand returns "firefly token".
func TokenCommand(env *command.Env) *cobra.Command {
	return command.Group(&cobra.Command{
		Use:   "token",
		Short: "Create, limit, rotate and revoke API tokens",
		Long: `A token lets a program use the HTTP API within its scopes, and see only its own
jobs. The command line needs none.`,
		Example: `  OPENAI_API_KEY=$(firefly token create my-app --expires 30d)`,
	}, createCommand(env), listCommand(env), updateCommand(env), rotateCommand(env), revokeCommand(env))
}

type createOptions struct {
	Token   api.CreateToken
	Expires command.Duration
	JSON    bool
}

func createCommand(env *command.Env) *cobra.Command {
	var opts createOptions
	cmd := &cobra.Command{
		Use:   "create [flags] NAME",
		Short: "Create a token and print it",
		Long: `Create a token and print it. Only its hash is stored, so it is not shown again.

The default scope, infer, is all that an application needs. A token with
jobs:submit is as powerful as a shell on your account. The scopes are listed in
firefly(7).`,
		Example: `  firefly token create my-app --profile codex --expires 30d --budget 2M/day
  firefly token create ci --scope jobs:submit --scope jobs:read
  firefly token create prometheus --scope metrics`,
		Args: command.Args("NAME"),
		RunE: func(cmd *cobra.Command, args []string) error {
			opts.Token.Name = args[0]
			return runCreate(cmd.Context(), env, opts)
		},
	}
	command.ChoicesFlag(cmd, &opts.Token.Scopes, "scope", api.Scopes(), "grant this `SCOPE`; may be repeated (default: infer)")
	cmd.Flags().StringSliceVar(&opts.Token.Profiles, "profile", nil, "allow only this `PROFILE`; may be repeated")
	cmd.Flags().StringSliceVar(&opts.Token.Nodes, "node", nil, "allow only this `NODE`; may be repeated")
	cmd.Flags().Var(&opts.Expires, "expires", "expire after this `DURATION`, such as 30d (default: never)")
	limitFlags(cmd, &opts.Token.TokenLimits)
	command.JSONFlag(cmd, &opts.JSON)
	command.CompleteFlag(cmd, "profile", env.CompleteProfiles())
	return cmd
}

func runCreate(ctx context.Context, env *command.Env, opts createOptions) error {
	c, err := env.Connect(ctx)
	if err != nil {
		return err
	}
	opts.Token.ExpiresInSeconds = int64(opts.Expires.Seconds())
	token, err := c.CreateToken(ctx, opts.Token)
	if err != nil {
		return err
	}
	if opts.JSON {
		return env.Out.JSON(token)
	}
	printSecret(env, token)
	return nil
}

func limitFlags(cmd *cobra.Command, limits *api.TokenLimits) {
	command.AllowanceFlag(cmd, &limits.Budget, "budget", "let it use this many `TOKENS/PERIOD`, such as 2M/day, or none for no limit")
	command.AllowanceFlag(cmd, &limits.Rate, "rate", "let it make this many `REQUESTS/PERIOD`, such as 60/minute, or none for no limit")
}

func updateCommand(env *command.Env) *cobra.Command {
	var limits api.TokenLimits
	cmd := command.Apply(env, "NAME...", &cobra.Command{
		Use:               "update [flags] NAME...",
		Short:             "Change tokens' budgets or rates",
		Long:              `Change tokens' budgets or rates, with effect at once. A limit that you leave out stays as it is.`,
		Example:           `  firefly token update my-app --budget 5M/week --rate none`,
		ValidArgsFunction: completeTokens(env),
	}, func(c *client.Client, ctx context.Context, id string) (api.Token, error) {
		return c.UpdateToken(ctx, id, limits)
	}, func(token api.Token) {
		env.Out.Linef("%s budget %s, rate %s", token.ID, cmp.Or(render.Allowance(token.Budget), "none"), cmp.Or(render.Allowance(token.Rate), "none"))
	})
	limitFlags(cmd, &limits)
	cmd.MarkFlagsOneRequired("budget", "rate")
	return cmd
}

func printSecret(env *command.Env, token api.Token) {
	env.Out.Linef("%s", token.Secret)
	env.Hintf("This is the token of %s (%s). Keep it now: it is not shown again.", token.Name, token.ID)
}

func rotateCommand(env *command.Env) *cobra.Command {
	return command.Apply(env, "NAME", &cobra.Command{
		Use:   "rotate [flags] NAME",
		Short: "Replace a token and print the new one",
		Long: `Replace a token and print the new one. The old one stops working at once. The
new one has the same scopes, and keeps the jobs.`,
		Example:           `  firefly token rotate my-app > ~/.config/my-app/token`,
		ValidArgsFunction: command.FirstArg(completeTokens(env)),
	}, (*client.Client).RotateToken, func(token api.Token) { printSecret(env, token) })
}

func revokeCommand(env *command.Env) *cobra.Command {
	return command.Apply(env, "NAME...", &cobra.Command{
		Use:   "revoke [flags] NAME...",
		Short: "End tokens permanently",
		Long: `End tokens, immediately and permanently. Their jobs stay on record.

If a token with the scope owner launched an agent, that agent can still send
messages. The command lists each such agent, and how to stop it.`,
		Example:           `  firefly token revoke my-app`,
		ValidArgsFunction: completeTokens(env),
	}, (*client.Client).RevokeToken, func(token api.Token) {
		env.Out.Linef("%s %s", token.ID, state(token, time.Now()))
		for _, agent := range token.OutlastingAgents {
			env.Warnf("%s launched the agent %s, which can still send messages; stop that with: firefly agent revoke %s", token.Name, agent.Name, agent.ID)
		}
	})
}

func completeTokens(env *command.Env) cobra.CompletionFunc {
	return env.Complete(func(ctx context.Context, c *client.Client) ([]command.Candidate, error) {
		tokens, err := client.Collect(c.Tokens(ctx))
		var candidates []command.Candidate
		for _, token := range tokens {
			if token.RevokedAt.IsZero() {
				candidates = append(candidates, command.Candidate{Word: token.Name, Description: join(token.Scopes)})
			}
		}
		return candidates, err
	})
}
