//go:build system

package e2e

import (
	"testing"

	"github.com/firefly-bridge/firefly/testing/scripted"
)

// Ten agents take too long for make test.
func TestRecipeTenTasks(t *testing.T) {
	r := startRecipe(t, "Ten tasks from a list", only(scripted.Claude))
	r.follow()
	r.wantLanded(10)
}
