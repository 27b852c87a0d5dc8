package compat_test

import (
	"testing"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/edge/compat"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/edge/compat/chat"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/edge/compat/messages"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/edge/compat/responses"
	"github.com/firefly-bridge/firefly/testing/surface"
)

// The transcripts in testdata hold these routes to their bodies.
func TestSurfaceOfModelAPIs(t *testing.T) {
	gateway := compat.New(nil, nil)
	chat.Register(gateway)
	responses.Register(gateway)
	messages.Register(gateway)
	var facts surface.Facts
	for path, methods := range gateway.Methods() {
		for _, method := range methods {
			facts.Addf("%s %s", method, path)
		}
	}
	surface.Check(t, "model-apis", facts)
}
