// Package sdkenv is "firefly env", which prints the variables that point an SDK at the service.
package sdkenv

import (
	"context"
	"errors"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
)

type format string

const (
	formatSh     format = "sh"
	formatFish   format = "fish"
	formatDotenv format = "dotenv"
)

type options struct {
	Anthropic bool
	Format    format
	JSON      bool
}

// Command returns "firefly env".
func Command(env *command.Env) *cobra.Command {
	opts := options{Format: formatSh}
	cmd := &cobra.Command{
		Use:   "env",
		Short: "Print the variables that point an SDK at Firefly",
		Long: `Print OPENAI_BASE_URL and OPENAI_API_KEY. The key is a token with the scope
infer, and is the same each time until it is rotated or revoked.

Anthropic's variables come only with --anthropic, because they would also
redirect a Claude Code that you start from the same shell.`,
		Example: `  eval "$(firefly env)"
  firefly env --format fish | source
  firefly env --anthropic --format dotenv >> .env`,
		Args: command.Args(),
		RunE: func(cmd *cobra.Command, _ []string) error { return run(cmd.Context(), env, opts) },
	}
	cmd.Flags().BoolVar(&opts.Anthropic, "anthropic", false, "also print ANTHROPIC_BASE_URL and ANTHROPIC_API_KEY")
	command.ChoiceFlag(cmd, &opts.Format, "format", []format{formatSh, formatFish, formatDotenv}, "the `SYNTAX` to print: sh, fish or dotenv")
	command.JSONFlag(cmd, &opts.JSON)
	cmd.MarkFlagsMutuallyExclusive("format", "json")
	return cmd
}

func run(ctx context.Context, env *command.Env, opts options) error {
	c, err := env.Connect(ctx)
	if err != nil {
		return err
	}
	status, err := c.Status(ctx)
	if err != nil {
		return err
	}
	if len(status.URLs) == 0 {
		return errors.New("the service holds no TCP port, so no SDK can reach it; `firefly doctor` names the fix")
	}
	token, err := c.DefaultToken(ctx)
	if err != nil {
		return err
	}
	base := localURL(status.URLs)
	variables := map[string]string{"OPENAI_BASE_URL": base + "/v1", "OPENAI_API_KEY": token.Secret}
	if opts.Anthropic {
		variables["ANTHROPIC_BASE_URL"], variables["ANTHROPIC_API_KEY"] = base, token.Secret
	}
	if opts.JSON {
		return env.Out.JSON(variables)
	}
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(variables))) {
		env.Out.Linef("%s", opts.Format.assignment(name, variables[name]))
	}
	return nil
}

// localURL prefers an address on loopback, which the service accepts as a Host whatever its config.
func localURL(urls []string) string {
	for _, url := range urls {
		if held, err := netip.ParseAddrPort(strings.TrimPrefix(url, "http://")); err == nil && held.Addr().IsLoopback() {
			return url
		}
	}
	return urls[0]
}

// assignment sets a variable to a URL or a token, neither of which holds a quote.
func (f format) assignment(name, value string) string {
	// Docker would keep quotes in a dotenv file as part of the value. A shell needs them for an IPv6 address.
	if f != formatDotenv && strings.Contains(value, "[") {
		value = "'" + value + "'"
	}
	switch f {
	case formatFish:
		return "set -gx " + name + " " + value + ";"
	case formatDotenv:
		return name + "=" + value
	default:
		return "export " + name + "=" + value
	}
}
