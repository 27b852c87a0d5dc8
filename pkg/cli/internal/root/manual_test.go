package root_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/root"
	"github.com/firefly-bridge/firefly/testing/manual"
)

var (
	quoted = regexp.MustCompile(`'[^']*'|"[^"]*"`)
	// invocation is "firefly" where a shell would take it for a command, up to that command's end.
	invocation = regexp.MustCompile(`(?m)(?:^|&& |; |\| |\(|-- )firefly ([^&|;)#\n]*)`)
	verb       = regexp.MustCompile(`^[a-z]+$`)
)

func TestManualNamesOnlyCommandsAndFlagsThatExist(t *testing.T) {
	firefly := root.Command(&command.Env{})
	checked := 0
	for _, page := range manual.All(t, "../../../..") {
		code := strings.ReplaceAll(strings.Join(append(page.Blocks("sh"), page.Spans()...), "\n"), "\\\n", "")
		for _, match := range invocation.FindAllStringSubmatch(code, -1) {
			checked++
			cmd, rest, _ := firefly.Find(strings.Fields(quoted.ReplaceAllString(match[1], "TEXT")))
			if cmd.HasSubCommands() && len(rest) > 0 && verb.MatchString(rest[0]) {
				t.Errorf("%s: %s has no command %s", page.Path, cmd.CommandPath(), rest[0])
			}
			cmd.InitDefaultHelpFlag()
			for _, word := range rest {
				if name, isFlag := strings.CutPrefix(word, "--"); isFlag && name != "" && cmd.Flag(name) == nil {
					t.Errorf("%s: %s has no flag %s", page.Path, cmd.CommandPath(), word)
				}
			}
		}
	}
	if checked == 0 {
		t.Error("the manual has no commands")
	}
}

func TestHelpExamplesGiveTheRequiredFlags(t *testing.T) {
	firefly := root.Command(&command.Env{})
	walk(firefly, func(topic *cobra.Command) {
		code := strings.NewReplacer("\\\n", "", "\n  ", "\n").Replace("\n" + topic.Example)
		for _, match := range invocation.FindAllStringSubmatch(code, -1) {
			cmd, rest, _ := firefly.Find(strings.Fields(match[1]))
			cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
				name := "--" + flag.Name
				if strings.HasSuffix(flag.Usage, "(required)") && !strings.Contains(cmd.Use, "["+name+"]") && !slices.Contains(rest, name) {
					t.Errorf("the help of %s has %q, which lacks %s", topic.CommandPath(), match[1], name)
				}
			})
		}
	})
}
