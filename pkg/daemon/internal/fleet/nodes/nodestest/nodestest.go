// Package nodestest gives tests a fleet whose one machine they play themselves.
package nodestest

import (
	"net/http"
	"sync"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/nodes"
	"github.com/firefly-bridge/firefly/pkg/internal/paths"
	"github.com/firefly-bridge/firefly/pkg/internal/transport"
)

// Fleet returns a fleet for whose local spawner and helper machine answers, until the test ends.
func Fleet(tb testing.TB, machine http.Handler) *nodes.Fleet {
	tb.Helper()
	where := paths.Paths{Runtime: tb.TempDir()}
	var servers sync.WaitGroup
	tb.Cleanup(servers.Wait)
	for service, socket := range map[transport.Service]string{transport.Spawner: where.SpawnerSocket(), transport.Node: where.NodeSocket()} {
		listener, err := transport.ListenUnix(tb.Context(), socket)
		if err != nil {
			tb.Fatal(err)
		}
		servers.Go(func() { _ = transport.Serve(tb.Context(), transport.Identify(service, machine), 0, listener) })
	}
	fleet := nodes.NewFleet(where, "ctl")
	tb.Cleanup(fleet.Close)
	return fleet
}
