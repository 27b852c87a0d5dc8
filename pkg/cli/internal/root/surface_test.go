package root_test

import (
	"fmt"
	"maps"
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
	page.WriteString("# Commands\n\nThis page has each command's `--help`. See also the [conventions](cli.md#conventions) that all commands follow.\n")
	firefly := root.Command(&command.Env{})
	page.WriteString(surface.Header("Command", "What it does"))
	for _, cmd := range firefly.Commands() {
		page.WriteString(surface.Row(fmt.Sprintf("[`%s`](#firefly-%[1]s)", cmd.Name()), surface.Prose(cmd.Short)))
	}
	shared := describeSharedFlags(&page, firefly)
	for _, noun := range firefly.Commands() {
		walk(noun, func(cmd *cobra.Command) { describe(&page, cmd, shared) })
	}
	surface.Page(t, "commands", page.String())
}

// sharedFrom is how many commands must have a flag, with the same meaning, for the page to describe it only once.
const sharedFrom = 3

// describeSharedFlags returns the rows that it has written.
func describeSharedFlags(page *strings.Builder, firefly *cobra.Command) []string {
	uses := map[string]int{}
	walk(firefly, func(cmd *cobra.Command) {
		if !cmd.HasSubCommands() {
			cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) { uses[flagRow(flag)]++ })
		}
	})
	maps.DeleteFunc(uses, func(_ string, count int) bool { return count < sharedFrom })
	rows := slices.Sorted(maps.Keys(uses))
	page.WriteString("\n## Shared flags\n\nThese flags mean the same in each command that lists them as shared.\n")
	page.WriteString(surface.Header("Flag", "Meaning") + strings.Join(rows, ""))
	return rows
}

func describe(page *strings.Builder, cmd *cobra.Command, shared []string) {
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
		describeFlags(page, cmd, shared)
	}
	fmt.Fprintf(page, "\n```sh%s\n```\n", strings.ReplaceAll("\n"+cmd.Example, "\n  ", "\n"))
}

func describeFlags(page *strings.Builder, cmd *cobra.Command, shared []string) {
	var rows, names []string
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if row := flagRow(flag); slices.Contains(shared, row) {
			names = append(names, "--"+flag.Name)
		} else {
			rows = append(rows, row)
		}
	})
	if len(rows) > 0 {
		page.WriteString(surface.Header("Flag", "Meaning") + strings.Join(rows, ""))
	}
	if len(names) > 0 {
		fmt.Fprintf(page, "\n[Shared flags](#shared-flags): %s.\n", surface.Code(names...))
	}
}

func flagRow(flag *pflag.Flag) string {
	value, usage := pflag.UnquoteUsage(flag)
	names := []string{strings.TrimSpace("--" + flag.Name + " " + value)}
	if flag.Shorthand != "" {
		names = append(names, "-"+flag.Shorthand)
	}
	if !slices.Contains([]string{"", "0", "false", "[]"}, flag.DefValue) {
		usage += " (default: " + flag.DefValue + ")"
	}
	return surface.Row(surface.Code(names...), surface.Prose(usage))
}
