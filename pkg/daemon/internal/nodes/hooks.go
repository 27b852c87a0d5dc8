package nodes

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/store"
)

// Task is work that lasts as long as a connection to a node.
type Task func(ctx context.Context, node *Node)

// WhileConnected has task run for each node, on a goroutine of its own, whenever
// that node connects. Its context ends with the connection, and the node's next
// run waits for it to return. The local node is connected for as long as the daemon
// runs. A node's helper or spawner may restart within one connection, so a task
// repeats its own failed calls. It is for wiring, before [Fleet.Run].
func (f *Fleet) WhileConnected(task Task) { f.tasks = append(f.tasks, task) }

// Veto returns an error that names any active or uncertain work on a node.
type Veto func(ctx context.Context, tx *store.Tx, node string) error

// BeforeRelease lets veto refuse to have a node forgotten or upgraded. It is for
// wiring, before [Fleet.Run].
func (f *Fleet) BeforeRelease(veto Veto) { f.vetoes = append(f.vetoes, veto) }

// Admit refuses new work for a node that is not enrolled or is being upgraded. Call
// it in the transaction that records the work, which orders it with the vetoes.
func (f *Fleet) Admit(_ context.Context, _ *store.Tx, name string) error {
	_, err := f.Get(name)
	return err
}

// Run runs the tasks until ctx ends.
func (f *Fleet) Run(ctx context.Context) error {
	var tasks errgroup.Group
	for _, task := range f.tasks {
		tasks.Go(func() error { task(ctx, f.local); return nil })
	}
	return tasks.Wait()
}
