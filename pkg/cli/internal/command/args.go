package command

import (
	"strings"

	"github.com/spf13/cobra"
)

// Group makes cmd a noun, whose verbs are the given commands.
func Group(cmd *cobra.Command, verbs ...*cobra.Command) *cobra.Command {
	cmd.AddCommand(verbs...)
	cmd.SuggestionsMinimumDistance = 2
	cmd.DisableFlagsInUseLine = true
	cmd.Use += " COMMAND"
	// An unknown verb is the likelier mistake than the flags that follow it.
	cmd.FParseErrWhitelist.UnknownFlags = true
	// Cobra would take the verb in "job --json list" for the value of a flag that it does not know.
	cmd.InitDefaultHelpFlag()
	cmd.Flags().Bool("json", false, "")
	cmd.Flag("json").Hidden = true
	cmd.Args = cobra.ArbitraryArgs
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return Usagef("%q needs a command: %s", cmd.CommandPath(), strings.Join(verbNames(cmd), ", "))
		}
		if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
			return Usagef("unknown command %q; did you mean %s?", args[0], strings.Join(near, " or "))
		}
		return Usagef("unknown command %q; choose from %s", args[0], strings.Join(verbNames(cmd), ", "))
	}
	return cmd
}

func verbNames(group *cobra.Command) []string {
	var names []string
	for _, verb := range group.Commands() {
		if verb.IsAvailableCommand() {
			names = append(names, verb.Name())
		}
	}
	return names
}

// Args accepts exactly the named arguments. A last name that ends in "..." takes one or more.
func Args(names ...string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) < len(names) {
			return Usagef("%s is missing", strings.TrimSuffix(names[len(args)], "..."))
		}
		if len(args) == len(names) {
			return nil
		}
		if len(names) == 0 {
			return Usagef("unexpected argument %q", args[0])
		}
		if last := names[len(names)-1]; !strings.HasSuffix(last, "...") {
			return Usagef("unexpected argument %q; if it is part of %s, put that in quotes", args[len(names)], last)
		}
		return nil
	}
}

// OptionalArg is [Args], but the last of the arguments may be left out.
func OptionalArg(names ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < len(names) {
			return Args(names[:len(names)-1]...)(cmd, args)
		}
		return Args(names...)(cmd, args)
	}
}

// PromptArgs accepts PROMPT, and after it "-".
func PromptArgs(cmd *cobra.Command, args []string) error {
	if len(args) == 2 && args[0] != "-" && args[1] == "-" {
		return nil
	}
	return Args("PROMPT")(cmd, args)
}
