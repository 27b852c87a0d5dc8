package command

import (
	"iter"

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
