// Package template is "firefly template".
package template

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/client"
)

// Command returns "firefly template".
func Command(env *command.Env) *cobra.Command {
	return command.Group(&cobra.Command{
		Use:   "template",
		Short: "Keep the templates that workflows run",
		Long: `A template is a list of steps, each a prompt or a command. Six come with Firefly,
and any of them is a good start for your own.`,
		Example: `  firefly template show plan-build-review > ship.toml
  firefly template save ship ship.toml
  firefly workflow start ship --input task="Add a --quiet flag"`,
	}, saveCommand(env), listCommand(env), showCommand(env), removeCommand(env))
}

// Complete offers the names of the templates.
func Complete(env *command.Env) cobra.CompletionFunc {
	return env.Complete(func(ctx context.Context, c *client.Client) ([]command.Candidate, error) {
		templates, err := client.Collect(c.Templates(ctx))
		var candidates []command.Candidate
		for _, template := range templates {
			candidates = append(candidates, command.Candidate{Word: template.Name, Description: template.Description})
		}
		return candidates, err
	})
}

func listCommand(env *command.Env) *cobra.Command {
	return command.List(env, &cobra.Command{
		Use:     "list",
		Short:   "List templates",
		Long:    `List the saved and built-in templates, with their steps and the inputs that they need.`,
		Example: `  firefly template list`,
	}, (*client.Client).Templates, printTemplates)
}

func printTemplates(env *command.Env, templates []api.Template) {
	table := env.Out.Table("NAME", "FROM", "STEPS", "INPUTS", "DESCRIPTION")
	for _, template := range templates {
		from := "saved"
		if template.BuiltIn {
			from = "built-in"
		}
		table.Row(template.Name, from, stepIDs(template), strings.Join(template.Inputs, ","), template.Description)
	}
	table.Print()
}

func stepIDs(template api.Template) string {
	ids := make([]string, len(template.Steps))
	for i, step := range template.Steps {
		ids[i] = step.ID
	}
	return strings.Join(ids, ",")
}

func showCommand(env *command.Env) *cobra.Command {
	return command.Apply(env, "NAME", &cobra.Command{
		Use:               "show [flags] NAME",
		Short:             "Print a template",
		Long:              `Print a template as it was saved, ready to be edited and saved again.`,
		Example:           `  firefly template show fix-bug > fix-bug.toml`,
		ValidArgsFunction: command.FirstArg(Complete(env)),
	}, (*client.Client).Template, func(template api.Template) { env.Out.Text(template.Source) })
}

func removeCommand(env *command.Env) *cobra.Command {
	return command.Apply(env, "NAME...", &cobra.Command{
		Use:   "remove [flags] NAME...",
		Short: "Delete saved templates",
		Long: `Delete saved templates. Runs that have started continue, and a built-in template
of the same name is used again.`,
		Example:           `  firefly template remove ship`,
		ValidArgsFunction: Complete(env),
	}, (*client.Client).RemoveTemplate, func(removed api.Template) { env.Out.Linef("%s removed", removed.Name) })
}
