package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

func TestStandardInputIsReadOnlyWhenAsked(t *testing.T) {
	t.Parallel()
	s := suite.Shared(t)
	script := s.Model.ScriptFunc(func(*scripted.Request) scripted.Reply { return scripted.Text("Seen") })
	out := s.Shell(t, t.TempDir(), fmt.Sprintf(`
echo "+the diff" | firefly ask "Review %[1]s" -
echo "+the diff" | firefly job submit --wait --scratch "Review %[1]s" - 2>&1
echo "the next line" | { firefly ask "Review %[1]s" 2>&1; cat; }`, script.Marker))
	assert.Mentions(t, out, "standard input was not read", "the next line")
	for i, want := range []bool{true, true, false} {
		if request := script.Request(t, i); request.Contains(script.Marker+"\n\n+the diff") != want || request.Contains("the next line") {
			t.Errorf("request %d is %+v", i, request.Messages)
		}
	}
	if strings.Count(out, "was not read") != 1 {
		t.Errorf("the commands printed:\n%s", out)
	}
}
