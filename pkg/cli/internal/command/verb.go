package command

import (
	"context"
	"iter"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/client"
)

// PrintList prints a whole collection as JSON, in the shape of one page of it over HTTP.
func PrintList[T any](env *Env, items iter.Seq2[T, error]) error {
	data, err := client.Collect(items)
	if err != nil {
		return err
	}
	return env.Out.JSON(api.List[T]{Data: data})
}

// Each does something to every ID. A failure is reported at once, and does not hold up the rest.
func (e *Env) Each(ctx context.Context, ids []string, do func(id string) error) error {
	var outcome error
	for _, id := range ids {
		if err := do(id); ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			e.Report(err)
			outcome = ErrReported
		}
	}
	return outcome
}

// Apply completes cmd as a verb that makes one call for each argument, and prints
// each answer as JSON or with show. operand names the arguments, as for [Args].
func Apply[T any](env *Env, operand string, cmd *cobra.Command, call func(*client.Client, context.Context, string) (T, error), show func(T)) *cobra.Command {
	var asJSON bool
	JSONFlag(cmd, &asJSON)
	cmd.Args = Args(operand)
	cmd.RunE = func(cmd *cobra.Command, refs []string) error {
		ctx := cmd.Context()
		c, err := env.Connect(ctx)
		if err != nil {
			return err
		}
		return env.Each(ctx, refs, func(ref string) error {
			answer, err := call(c, ctx, ref)
			switch {
			case err != nil:
				return err
			case asJSON:
				return env.Out.JSON(answer)
			}
			show(answer)
			return nil
		})
	}
	return cmd
}

// List completes cmd as a verb that prints a whole collection, as JSON or with show.
func List[T any](env *Env, cmd *cobra.Command, fetch func(*client.Client, context.Context) iter.Seq2[T, error], show func(*Env, []T)) *cobra.Command {
	var asJSON bool
	JSONFlag(cmd, &asJSON)
	cmd.Args = Args()
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		c, err := env.Connect(cmd.Context())
		if err != nil {
			return err
		}
		if asJSON {
			return PrintList(env, fetch(c, cmd.Context()))
		}
		items, err := client.Collect(fetch(c, cmd.Context()))
		if err == nil {
			show(env, items)
		}
		return err
	}
	return cmd
}
