package nodes

import (
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/internal/buildinfo"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

func TestEachLackOfANodeIsNamedWithItsFix(t *testing.T) {
	for fix, hello := range map[string]nodeproto.Hello{
		"apt install tmux":         {Version: buildinfo.Version},
		"loginctl enable-linger":   {Version: buildinfo.Version, HasTmux: true, EndsAtLogout: true},
		"firefly node upgrade far": {Version: "0.0.1", HasTmux: true},
	} {
		if got := warnings("far", hello); len(got) != 1 || !strings.Contains(got[0], fix) {
			t.Errorf("%+v gives %q, want only %q", hello, got, fix)
		}
	}
}
