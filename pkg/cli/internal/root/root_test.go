package root_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/render"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/root"
	"github.com/firefly-bridge/firefly/pkg/client"
)

func walk(cmd *cobra.Command, visit func(*cobra.Command)) {
	visit(cmd)
	for _, child := range cmd.Commands() {
		walk(child, visit)
	}
}

// execute runs a command with no service to reach.
func execute(t *testing.T, stdin string, args ...string) (status int, stdout, stderr string) {
	t.Helper()
	var out, complaints strings.Builder
	env := &command.Env{
		In: strings.NewReader(stdin), Out: render.NewOutput(&out), Err: render.NewOutput(&complaints),
		Connect: func(context.Context) (*client.Client, error) { return nil, errors.New("the service was contacted") },
	}
	status = command.Execute(t.Context(), env, root.Command(env), append([]string{}, args...))
	return status, out.String(), complaints.String()
}

func TestEveryCommandIsDocumented(t *testing.T) {
	walk(root.Command(&command.Env{}), func(cmd *cobra.Command) {
		if cmd.Short == "" || cmd.Long == "" || !strings.HasPrefix(cmd.Example, "  ") || cmd.RunE == nil {
			t.Errorf("%s needs a Short, a Long, an indented Example and a RunE", cmd.CommandPath())
		}
	})
}

func TestEveryCommandThatPrintsDataTakesJSON(t *testing.T) {
	printsNone := []string{
		"firefly serve", "firefly stop", "firefly mcp", "firefly agent attach", "firefly job attach", "firefly job exec", "firefly completion", "firefly help",
	}
	walk(root.Command(&command.Env{}), func(cmd *cobra.Command) {
		if cmd.Flag("json") == nil && !slices.Contains(printsNone, cmd.CommandPath()) {
			t.Errorf("%s has no --json", cmd.CommandPath())
		}
	})
}

func TestImportNamesWhatIsWrongWithAnExport(t *testing.T) {
	for first, want := range map[string]string{
		`{"firefly_bus_export":1,"run":{"messages":"0"}}`: "run.messages",
		`{"firefly_bus_export":2,"run":"another shape"}`:  "a newer Firefly",
		`{"id":"msg_1"}`: "not how an export begins",
		// This is version 1 as it was released, so it gets as far as the service.
		`{"firefly_bus_export":1,"run":{"id":"run_1","name":"r","messages":0}}`: "the service was contacted",
	} {
		if status, _, stderr := execute(t, first, "bus", "import", "-"); status != 1 || !strings.Contains(stderr, want) {
			t.Errorf("%s: status %d, stderr %q; want 1 and %q", first, status, stderr, want)
		}
	}
}

func TestWrongUsageIsStatusTwoAndWakesNoService(t *testing.T) {
	for _, test := range []struct {
		args        []string
		stdin, want string
	}{
		{args: nil, want: "needs a command"},
		{args: []string{"--verbose"}, want: "needs a command"},
		{args: []string{"job", "sumbit", "--wait", "x"}, want: "did you mean submit?"},
		{args: []string{"help", "nothing"}, want: `no command "nothing"`},
		{args: []string{"completion", "csh"}, want: "choose from bash, zsh, fish"},
		{args: []string{"status", "now"}, want: `unexpected argument "now"`},
		{args: []string{"ask", "two", "words"}, want: "put that in quotes"},
		{args: []string{"ask", "-"}, stdin: "\ufeff \r\n", want: "PROMPT is empty"},
		{args: []string{"ask", "-"}, stdin: "caf\xe9", want: "not UTF-8"},
		{args: []string{"job", "send", "docs"}, want: "TEXT is missing"},
		{args: []string{"--json", "job", "show"}, want: "ID is missing"},
		{args: []string{"job", "--json", "show"}, want: "ID is missing"},
		{args: []string{"job", "list", "--limit", "-1"}, want: `--limit takes a whole number, 0 or more, not "-1"`},
		{args: []string{"status", "--json=maybe"}, want: "--json takes true or false"},
		{args: []string{"job", "submit", "--timeout", "366d", "x"}, want: "at most 365d"},
		{args: []string{"console", "--scope", "root"}, want: "choose from infer, jobs:read"},
		{args: []string{"job", "exec", "--", "ls"}, want: "ID is missing"},
		{args: []string{"job", "exec", "docs", "--"}, want: "COMMAND is missing"},
		{args: []string{"job", "exec", "docs", "ls"}, want: "put -- between"},
		{args: []string{"job", "list", "--text", " "}, want: "--text is empty"},
		{args: []string{"job", "cancel"}, want: "ID is missing"},
		{args: []string{"job", "list", "--state", "done"}, want: "choose from queued, running"},
		{args: []string{"job", "submit", "--timeout", "30", "x"}, want: "a number and a unit"},
		{args: []string{"job", "submit", "--timeout", "0s", "x"}, want: "longer than zero"},
		{args: []string{"job", "submit", "--base", "main", "x"}, want: "--base needs --worktree"},
		{args: []string{"job", "submit", "--scratch", "--workspace", ".", "x"}, want: "either --scratch or --workspace"},
		{args: []string{"token", "create", "app", "--scope", "infer,root"}, want: "choose from infer, jobs:read"},
		{args: []string{"env", "--format", "fish", "--json"}, want: "[format json]"},
	} {
		status, stdout, stderr := execute(t, test.stdin, test.args...)
		if status != 2 || stdout != "" || !strings.Contains(stderr, test.want) {
			t.Errorf("%q: status %d, stdout %q, stderr %q; want 2 and %q on stderr", test.args, status, stdout, stderr, test.want)
		}
	}
}
