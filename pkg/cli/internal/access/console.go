package access

import (
	"context"
	"html"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
)

type consoleOptions struct {
	PrintURL bool
	ReadOnly bool
	JSON     bool
	Link     api.CreateConsoleLink
}

// ConsoleCommand returns "firefly console". The link that it makes never goes on a command
// line, where another account could read it and sign in first.
func ConsoleCommand(env *command.Env) *cobra.Command {
	var opts consoleOptions
	cmd := &cobra.Command{
		Use:   "console",
		Short: "Open the console in a browser",
		Long: `Print a link that signs one browser in to the console, and open it. The link
works once, within two minutes, and the sign-in lasts twelve hours. With --json,
no browser is opened.`,
		Example: `  firefly console
  firefly console --print-url --read-only`,
		Args: command.Args(),
		RunE: func(cmd *cobra.Command, _ []string) error { return runConsole(cmd.Context(), env, opts) },
	}
	cmd.Flags().BoolVar(&opts.PrintURL, "print-url", false, "only print the link")
	command.ChoicesFlag(cmd, &opts.Link.Scopes, "scope", api.Scopes(), "limit the browser to this `SCOPE`; may be repeated (default: owner)")
	cmd.Flags().BoolVar(&opts.ReadOnly, "read-only", false, "let the browser see everyone's work, and act on none")
	cmd.MarkFlagsMutuallyExclusive("read-only", "scope")
	command.JSONFlag(cmd, &opts.JSON)
	return cmd
}

func runConsole(ctx context.Context, env *command.Env, opts consoleOptions) error {
	c, err := env.Connect(ctx)
	if err != nil {
		return err
	}
	if opts.ReadOnly {
		opts.Link.Scopes = []api.Scope{api.ScopeWatch}
	}
	link, err := c.CreateConsoleLink(ctx, opts.Link)
	if err != nil {
		return err
	}
	if opts.JSON {
		return env.Out.JSON(link)
	}
	env.Out.Linef("%s", link.URL)
	if !opts.PrintURL && open(link.URL) != nil {
		env.Warnf("no browser could be started; open the link yourself")
	}
	return nil
}

// open hands the browser a private page that leads to url, and does not wait for it.
func open(url string) error {
	cache, err := os.UserCacheDir()
	if err != nil {
		return err
	}
	page := filepath.Join(cache, "firefly", "console.html")
	if err := os.MkdirAll(filepath.Dir(page), 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(page, []byte(`<!doctype html><meta http-equiv="refresh" content="0;url=`+html.EscapeString(url)+`">`), 0o600); err != nil {
		return err
	}
	return exec.Command("xdg-open", page).Start()
}
