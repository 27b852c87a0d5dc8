package root

import (
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
)

// usageTemplate is cobra's, with one usage line and the examples last, where a terminal leaves them in view.
const usageTemplate = `Usage:
  {{.UseLine}}
{{- $commands := .Commands}}
{{- range $group := .Groups}}

{{.Title}}{{range $commands}}{{if eq .GroupID $group.ID}}
  {{rpad .Name .NamePadding}} {{.Short}}{{end}}{{end}}
{{- else}}{{if .HasAvailableSubCommands}}

Commands:{{range $commands}}
  {{rpad .Name .NamePadding}} {{.Short}}{{end}}{{end}}
{{- end}}

Flags:
{{.LocalFlags.FlagUsagesWrapped 100 | trimTrailingWhitespaces}}

Examples:
{{.Example}}
`

// CompletionScripts writes, by the name of each shell, the script that completes root's commands.
func CompletionScripts(root *cobra.Command) map[string]func(io.Writer) error {
	return map[string]func(io.Writer) error{
		"bash": func(w io.Writer) error { return root.GenBashCompletionV2(w, true) },
		"zsh":  root.GenZshCompletion,
		"fish": func(w io.Writer) error { return root.GenFishCompletion(w, true) },
	}
}

// addShellSupport replaces cobra's own help and completion commands, which answer a mistake with exit status 0.
func addShellSupport(root *cobra.Command) {
	help := helpCommand()
	root.SetHelpCommand(help)
	section(root, "Help:", completionCommand(root), help)
}

func completionCommand(root *cobra.Command) *cobra.Command {
	scripts := CompletionScripts(root)
	return &cobra.Command{
		Use:   "completion SHELL",
		Short: "Print the completion script for bash, zsh or fish",
		Long: `Print the completion script for bash, zsh or fish. It completes commands, flags,
and the names of jobs, profiles and tokens. The package and "make install"
install these scripts already.`,
		Example:   "  source <(firefly completion bash)\n  firefly completion fish | source",
		Args:      command.Args("SHELL"),
		ValidArgs: slices.Sorted(maps.Keys(scripts)),
		RunE: func(cmd *cobra.Command, args []string) error {
			write, ok := scripts[args[0]]
			if !ok {
				return command.Usagef("unknown shell %q; choose from bash, zsh, fish", args[0])
			}
			return write(cmd.OutOrStdout())
		},
	}
}

func helpCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "help [COMMAND]...",
		Short:   "Describe a command",
		Long:    `Describe a command, as its --help does. See also firefly(7) and firefly-config(5).`,
		Example: `  firefly help job submit`,
		RunE: func(cmd *cobra.Command, args []string) error {
			topic, rest, err := cmd.Root().Find(args)
			if err != nil || len(rest) > 0 {
				return command.Usagef("there is no command %q", strings.Join(args, " "))
			}
			topic.InitDefaultHelpFlag()
			return topic.Help()
		},
	}
}
