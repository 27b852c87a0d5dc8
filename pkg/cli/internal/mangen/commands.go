package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// commandPages returns the pages of cmd and of every command below it. Cobra's
// own generator is not used, because it reads help texts as Markdown, and drops
// the names of flags' values.
func commandPages(cmd *cobra.Command) []page {
	var md strings.Builder
	fmt.Fprintf(&md, "# NAME\n\n%s - %s\n\n", pageName(cmd), literal(cmd.Short))
	fmt.Fprintf(&md, "# SYNOPSIS\n\n**%s**%s\n\n", cmd.CommandPath(), literal(strings.TrimPrefix(cmd.UseLine(), cmd.CommandPath())))
	fmt.Fprintf(&md, "# DESCRIPTION\n\n%s\n\n", prose(cmd.Long))

	var below []page
	if cmd.HasAvailableSubCommands() {
		md.WriteString("# COMMANDS\n\n")
	}
	for _, child := range cmd.Commands() {
		if !child.Hidden {
			fmt.Fprintf(&md, "**%s**(1)\n: %s\n\n", pageName(child), literal(child.Short))
			below = append(below, commandPages(child)...)
		}
	}

	md.WriteString("# OPTIONS\n\n")
	cmd.InitDefaultHelpFlag()
	cmd.InitDefaultVersionFlag()
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) { md.WriteString(option(flag)) })
	md.WriteString("# EXIT STATUS\n\n0 when done, 1 on failure, 2 for wrong usage.\n\n")
	fmt.Fprintf(&md, "# EXAMPLES\n\n%s\n", codeBlock(cmd.Example))

	related := []string{"firefly-config(5)", "firefly(7)"}
	cmd.VisitParents(func(parent *cobra.Command) { related = append([]string{pageName(parent) + "(1)"}, related...) })
	return append(below, page{pageName(cmd), 1, md.String() + seeAlso(related...)})
}

func pageName(cmd *cobra.Command) string { return strings.ReplaceAll(cmd.CommandPath(), " ", "-") }

func option(flag *pflag.Flag) string {
	if flag.Hidden {
		return ""
	}
	value, usage := pflag.UnquoteUsage(flag)
	term := "**--" + flag.Name + "**"
	if flag.Shorthand != "" {
		term = "**-" + flag.Shorthand + "**, " + term
	}
	if value != "" {
		term += " *" + literal(value) + "*"
	}
	if !slices.Contains([]string{"", "0", "0s", "false", "[]"}, flag.DefValue) {
		usage += " (default: " + flag.DefValue + ")"
	}
	return term + "\n: " + literal(usage) + "\n\n"
}

// prose converts a help text, in which an indented paragraph is preformatted.
func prose(help string) string {
	paragraphs := strings.Split(help, "\n\n")
	for i, paragraph := range paragraphs {
		if strings.HasPrefix(paragraph, "  ") {
			paragraphs[i] = codeBlock(paragraph)
		} else {
			paragraphs[i] = literal(strings.Join(strings.Fields(paragraph), " "))
		}
	}
	return strings.Join(paragraphs, "\n\n")
}

func codeBlock(indented string) string {
	return "```" + strings.ReplaceAll("\n"+indented, "\n  ", "\n") + "\n```"
}

var markup = regexp.MustCompile("[\\\\`*_\\[\\]<>&~|#]")

// literal keeps text from being read as Markdown.
func literal(text string) string { return markup.ReplaceAllString(text, `\$0`) }

// seeAlso is the section that names pages such as "firefly(7)".
func seeAlso(pages ...string) string {
	for i, page := range pages {
		pages[i] = "**" + strings.Replace(page, "(", "**(", 1)
	}
	return "\n# SEE ALSO\n\n" + strings.Join(pages, ", ") + "\n"
}
