package probe

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/node/internal/userenv"
	"github.com/firefly-bridge/firefly/testing/assert"
)

func TestOnlyAScriptThatIsCertainlyMissingIsRefused(t *testing.T) {
	dir, bin := t.TempDir(), t.TempDir()
	assert.NoError(t, os.WriteFile(filepath.Join(dir, "here.js"), nil, 0o600), os.WriteFile(filepath.Join(bin, "on-path"), nil, 0o600))
	for command, missing := range map[string]bool{
		"/bin/sh /gone": true, "/bin/bash -eu --norc gone": true, "/bin/python3.12 -u gone.py": true, "/bin/bun run ./gone.ts": true,
		"/bin/node --no-warnings -- /gone.js": true, "/bin/env A=b node gone.js": true, "/bin/env A=b /gone": true,
		"/bin/node here.js /gone": false, "/bin/node ./here": false, "/bin/bash on-path": false, "/bin/bash --login": false,
		"/bin/sh -ec /gone": false, "/bin/python3 -m a.b": false, "/bin/node -e a.b": false, "/bin/bun run start": false,
		"/bin/deno run -A npm:a/b": false, "/bin/env -C /else sh gone": false, "/bin/env A=b": false, "/bin/vim /gone": false,
	} {
		if err := checkScript(nodeproto.CommandSpec{Argv: strings.Fields(command), Dir: dir}, userenv.Path{bin}); (err != nil) != missing {
			t.Errorf("%s gave %v", command, err)
		}
	}
}
