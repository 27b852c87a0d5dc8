package access

import (
	"context"
	"errors"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/client"
)

type format string

const (
	formatSh     format = "sh"
	formatFish   format = "fish"
	formatDotenv format = "dotenv"
)

type envOptions struct {
	Anthropic bool
	For       tool
	Format    format
	JSON      bool
}

// EnvCommand returns "firefly env".
func EnvCommand(env *command.Env) *cobra.Command {
	opts := envOptions{Format: formatSh}
	cmd := &cobra.Command{
		Use:   "env",
		Short: "Print the variables that point an SDK at Firefly",
		Long: `Print OPENAI_BASE_URL and OPENAI_API_KEY. The key is a token with the scope
infer, and is the same each time until it is rotated or revoked.

Anthropic's variables come only with --anthropic, because they would also
redirect a Claude Code that you start from the same shell.

With --for, print what one coding tool needs in order to use Firefly. That is
variables for Claude Code and OpenCode, and a config file for Codex. A provider
may bill another tool's prompts as extra usage.`,
		Example: `  eval "$(firefly env)"
  firefly env --format fish | source
  firefly env --anthropic --format dotenv >> .env
  (eval "$(firefly env --for claude-code)" && claude)
  firefly env --for codex > ~/.codex/firefly.config.toml && codex -p firefly`,
		Args: command.Args(),
		RunE: func(cmd *cobra.Command, _ []string) error { return runEnv(cmd.Context(), env, opts) },
	}
	cmd.Flags().BoolVar(&opts.Anthropic, "anthropic", false, "also print ANTHROPIC_BASE_URL and ANTHROPIC_API_KEY")
	command.ChoiceFlag(cmd, &opts.Format, "format", []format{formatSh, formatFish, formatDotenv}, "the `SYNTAX` to print: sh, fish or dotenv")
	command.ChoiceFlag(cmd, &opts.For, "for", []tool{toolCodex, toolClaudeCode, toolOpenCode}, "the coding `TOOL` to set up: codex, claude-code or opencode")
	command.JSONFlag(cmd, &opts.JSON)
	cmd.MarkFlagsMutuallyExclusive("for", "anthropic")
	cmd.MarkFlagsMutuallyExclusive("format", "json")
	return cmd
}

func runEnv(ctx context.Context, env *command.Env, opts envOptions) error {
	if opts.For == toolCodex && (opts.JSON || opts.Format != formatSh) {
		return errors.New("for Codex this prints a config file, and no variables; leave out --format and --json")
	}
	c, err := env.Connect(ctx)
	if err != nil {
		return err
	}
	base, err := baseURL(ctx, env, c)
	if err != nil {
		return err
	}
	token, err := c.DefaultToken(ctx)
	if err != nil {
		return err
	}
	if opts.For == toolCodex {
		for _, line := range codexConfig(base, token.Secret) {
			env.Out.Linef("%s", line)
		}
		return nil
	}
	variables := opts.For.variables(base, token.Secret)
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

// baseURL is the address by which this machine reaches the service.
func baseURL(ctx context.Context, env *command.Env, c *client.Client) (string, error) {
	if env.URL != "" {
		if strings.ContainsAny(env.URL, "'\"\\$`;&|<>() ") {
			return "", errors.New("FIREFLY_URL has characters that a shell would act on; write them as %XX")
		}
		return strings.TrimSuffix(strings.TrimRight(env.URL, "/"), "/v1"), nil
	}
	status, err := c.Status(ctx)
	if err != nil {
		return "", err
	}
	if len(status.URLs) == 0 {
		return "", errors.New("the service holds no TCP port, so no SDK can reach it; `firefly doctor` names the fix")
	}
	return localURL(status.URLs), nil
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

// assignment sets a variable to a value that holds no single quote and no backslash.
func (f format) assignment(name, value string) string {
	// Docker would keep quotes in a dotenv file as part of the value. A shell needs them for an IPv6 address, and for JSON.
	if f != formatDotenv && strings.ContainsAny(value, "[{") {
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
