package surface_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/surface"
)

// literals returns the matches of a pattern among the string literals of the source in some folders.
func literals(t *testing.T, pattern string, folders ...string) (found []string) {
	t.Helper()
	checkout, wanted := os.DirFS(surface.Root(t)), regexp.MustCompile(pattern)
	for _, folder := range folders {
		for _, name := range glob(t, checkout, path.Join(folder, "*.go")) {
			if strings.HasSuffix(name, "_test.go") {
				continue
			}
			source, err := fs.ReadFile(checkout, name)
			assert.NoError(t, err)
			file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.SkipObjectResolution)
			assert.NoError(t, err)
			for node := range ast.Preorder(file) {
				if literal, ok := node.(*ast.BasicLit); ok && literal.Kind == token.STRING {
					text, _ := strconv.Unquote(literal.Value) // the parser has checked it
					found = append(found, wanted.FindString(text))
				}
			}
		}
	}
	return slices.DeleteFunc(found, func(text string) bool { return text == "" })
}

// These are the variables that a user sets for Firefly or its CLIs, those that Firefly sets
// for agents and SDKs, and the fields of its journal entries.
func TestSurfaceOfEnvironmentVariables(t *testing.T) {
	var facts surface.Facts
	for _, name := range literals(t, `^(TERM|HOME|PATH|[A-Z][A-Z0-9]*(_[A-Z0-9*]+)+)(=|$)`,
		"pkg/internal/config", "pkg/internal/paths", "pkg/internal/logging", "pkg/cli/internal/render", "pkg/cli/internal/node", "pkg/cli/internal/access",
		"pkg/cli/internal/command", "pkg/node/internal/userenv", "pkg/node/internal/probe", "pkg/daemon/internal/fleet/agents", "pkg/daemon/internal/edge/journal",
	) {
		if name != "FIREFLY_ENVIRONMENT_FOLLOWS" { // a marker in a login shell's output
			facts.Addf("%s", strings.TrimSuffix(name, "="))
		}
	}
	surface.Check(t, "environment", facts)
}

func TestSurfaceOfAuditKinds(t *testing.T) {
	checkout := os.DirFS(surface.Root(t))
	var writers []string
	for _, name := range slices.Concat(glob(t, checkout, "pkg/daemon/*.go"), glob(t, checkout, "pkg/daemon/internal/ops/*.go"), glob(t, checkout, "pkg/daemon/internal/*/*/*.go")) {
		if source, _ := fs.ReadFile(checkout, name); strings.Contains(string(source), "audit.Entry{") {
			writers = append(writers, path.Dir(name))
		}
	}
	var facts surface.Facts
	for _, kind := range literals(t, `^[a-z_]+\.[a-z_]+$`, slices.Compact(writers)...) {
		if !strings.HasPrefix(kind, "limits.") && kind != "env.token" && kind != "run.check" { // config keys, a file and a step
			facts.Addf("%s", kind)
		}
	}
	// Two families are put together: one from the triggers of a job's transitions, and one from the states of a run.
	transitions, err := fs.ReadFile(checkout, "pkg/daemon/internal/work/jobs/transitions.go")
	assert.NoError(t, err)
	for _, trigger := range regexp.MustCompile(`Trigger = "(\w+)"`).FindAllSubmatch(transitions, -1) {
		facts.Addf("job.%s", trigger[1])
	}
	facts.Addf("bus.%s", api.BusRunClosed)
	facts.Addf("bus.%s", api.BusRunArchived)
	surface.Check(t, "audit-kinds", facts)
}
