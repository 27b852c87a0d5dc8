package spawnerproto

import (
	"regexp"

	"github.com/firefly-bridge/firefly/pkg/api"
)

// safeName keeps a name fit for a folder and a cgroup. A bound within the pattern would
// take every shim a millisecond to compile.
var safeName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]*$`)

const maxName = 128

// Check refuses a key that is not made of safe names.
func (k Key) Check() error { return checkNames(k.Controller, k.ID) }

// Check refuses a controller that is not a safe name.
func (r ListRequest) Check() error { return checkNames(r.Controller) }

// Check refuses a request with a bad key or no program.
func (r StartRequest) Check() error {
	if len(r.Spec.Argv) == 0 {
		return api.Errorf(api.CodeInvalidRequest, "a worker needs a program to run")
	}
	return r.Key.Check()
}

func checkNames(names ...string) error {
	for _, name := range names {
		if len(name) > maxName || !safeName.MatchString(name) {
			return api.Errorf(api.CodeInvalidRequest, `%q cannot name a worker or a controller: use up to %d letters, digits, "_" and "-"`, name, maxName)
		}
	}
	return nil
}
