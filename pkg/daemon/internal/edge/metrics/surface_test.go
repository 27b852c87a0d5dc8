package metrics

import (
	"testing"

	"github.com/firefly-bridge/firefly/testing/surface"
)

// A scrape has only the routes that have been called.
func TestSurfaceOfTheRouteLabel(t *testing.T) {
	surface.Check(t, "metric-routes", append(routeLabels(), otherRoute))
}
