package root_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/root"
	"github.com/firefly-bridge/firefly/testing/surface"
)

var placeholder = regexp.MustCompile(`\b[A-Z]+\b`)

func TestSurfaceOfCommands(t *testing.T) {
	firefly := root.Command(&command.Env{})
	firefly.InitDefaultVersionFlag()
	var facts surface.Facts
	walk(firefly, func(cmd *cobra.Command) {
		// What an argument is called may change. The flags in the line are those that are required.
		_, operands, _ := strings.Cut(strings.ReplaceAll(cmd.Use, "[flags]", ""), " ")
		facts.Addf("%s takes: %s", cmd.CommandPath(), placeholder.ReplaceAllString(operands, "_"))
		cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			name := cmd.CommandPath() + " --" + flag.Name
			facts.Addf("%s %s, default %q", name, flag.Value.Type(), flag.DefValue)
			if flag.Shorthand != "" {
				facts.Addf("%s is also -%s", name, flag.Shorthand)
			}
			if value, ok := flag.Value.(interface{ Choices() []string }); ok {
				for _, choice := range value.Choices() {
					facts.Addf("%s may be %s", name, choice)
				}
			}
		})
	})
	surface.Check(t, "commands", facts)
}

func TestSurfaceOfCommandsIsInTheManual(t *testing.T) {
	var page strings.Builder
	page.WriteString("# Commands\n\nThis is each command's `--help`. [Command line and Go client](cli.md) has what they share.\n")
	firefly := root.Command(&command.Env{})
	page.WriteString(surface.Header("Command", "What it does"))
	for _, cmd := range firefly.Commands() {
		page.WriteString(surface.Row(fmt.Sprintf("[`%s`](#firefly-%[1]s)", cmd.Name()), surface.Prose(cmd.Short)))
	}
	for _, noun := range firefly.Commands() {
		walk(noun, func(cmd *cobra.Command) { describe(&page, cmd) })
	}
	surface.Page(t, "commands", page.String())
}

func describe(page *strings.Builder, cmd *cobra.Command) {
	level := "###"
	if cmd.Parent() == cmd.Root() {
		level = "##"
	}
	fmt.Fprintf(page, "\n%s %s\n", level, cmd.CommandPath())
	if !cmd.HasSubCommands() {
		fmt.Fprintf(page, "\n```text\n%s\n```\n", cmd.UseLine())
	}
	for paragraph := range strings.SplitSeq(cmd.Long, "\n\n") {
		fmt.Fprintf(page, "\n%s\n", surface.Prose(paragraph))
	}
	if !cmd.HasSubCommands() && cmd.HasLocalFlags() {
		describeFlags(page, cmd)
	}
	fmt.Fprintf(page, "\n```sh%s\n```\n", strings.ReplaceAll("\n"+cmd.Example, "\n  ", "\n"))
}

func describeFlags(page *strings.Builder, cmd *cobra.Command) {
	page.WriteString(surface.Header("Flag", "Meaning"))
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		value, usage := pflag.UnquoteUsage(flag)
		names := []string{strings.TrimSpace("--" + flag.Name + " " + value)}
		if flag.Shorthand != "" {
			names = append(names, "-"+flag.Shorthand)
		}
		if !slices.Contains([]string{"", "0", "false", "[]"}, flag.DefValue) {
			usage += " (default: " + flag.DefValue + ")"
		}
		page.WriteString(surface.Row(surface.Code(names...), surface.Prose(usage)))
	})
}
