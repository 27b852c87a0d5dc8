package access

import (
	"cmp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/render"
	"github.com/firefly-bridge/firefly/pkg/client"
)

func listCommand(env *command.Env) *cobra.Command {
	return command.List(env, &cobra.Command{
		Use:     "list",
		Short:   "List tokens, without their secrets",
		Long:    `List every token with its scopes and restrictions. Secrets are never listed.`,
		Example: `  firefly token list`,
	}, (*client.Client).Tokens, printTokens)
}

func printTokens(env *command.Env, tokens []api.Token) {
	now := time.Now()
	table := env.Out.Table("ID", "NAME", "STATE", "SCOPES", "PROFILES", "NODES", "EXPIRES", "BUDGET", "RATE")
	for _, token := range tokens {
		table.Row(token.ID, token.Name, state(token, now), join(token.Scopes), cmp.Or(join(token.Profiles), "any"),
			cmp.Or(join(token.Nodes), "any"), cmp.Or(render.Relative(token.ExpiresAt, now), "never"), render.Allowance(token.Budget), render.Allowance(token.Rate))
	}
	table.Print()
}

func state(token api.Token, now time.Time) render.Styled {
	switch {
	case !token.RevokedAt.IsZero():
		return render.Faint("revoked")
	case !token.ExpiresAt.IsZero() && !token.ExpiresAt.After(now):
		return render.Warn("expired")
	default:
		return render.Good("active")
	}
}

func join[S ~string](words []S) string {
	plain := make([]string, len(words))
	for i, word := range words {
		plain[i] = string(word)
	}
	return strings.Join(plain, ",")
}
