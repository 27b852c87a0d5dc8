package transport_test

import (
	"context"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/transport"
	"github.com/firefly-bridge/firefly/testing/assert"
)

func TestAMethodThatAServiceLacksIsRefusedWithTheFix(t *testing.T) {
	const newer transport.Method[string, string] = "/v1/newer"
	s := serve(t, greeter(transport.Node, func(context.Context, string) (string, error) {
		return "", api.Errorf(api.CodeNotFound, "there is nobody to greet")
	}), 0)
	remote := transport.NewRemoteClient("build", transport.Node, transport.Unix(s.path))
	defer remote.CloseIdleConnections()

	for client, fix := range map[*transport.Client]string{s.client: "`firefly stop`", remote: "`firefly node upgrade build`"} {
		_, callErr := newer.Call(t.Context(), client, "")
		_, streamErr := echo.Open(t.Context(), client, "")
		for _, err := range []error{callErr, streamErr} {
			assert.Refused(t, err, api.CodeProtocolMismatch, "older release", fix)
			if !transport.IsOutdated(err) {
				t.Errorf("%v does not count as outdated", err)
			}
		}
		if _, err := greet.Call(t.Context(), client, ""); !api.HasCode(err, api.CodeNotFound) || transport.IsOutdated(err) {
			t.Errorf("a method's own refusal became %v", err)
		}
	}
}
