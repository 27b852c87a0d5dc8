package nodeproto

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/mod/semver"

	"github.com/firefly-bridge/firefly/pkg/api"
)

// versions is what is known of direct delivery on a runtime's releases.
type versions struct {
	// tested is oldest first, and its first is the minimum.
	tested []string
	// bad says, of each release that passes its handshake and still fails, what goes wrong.
	bad map[string]string
}

var runtimeVersions = map[api.Adapter]versions{
	api.AdapterCodex:  {tested: []string{"0.156.1", "0.169.0", "0.177.3"}},
	api.AdapterOMP:    {tested: []string{"18.1.16", "18.2.3"}},
	api.AdapterClaude: {tested: []string{"2.1.328", "2.1.358"}},
}

// TestedVersions lists, oldest first, the versions of a runtime on which direct delivery is tested.
func TestedVersions(adapter api.Adapter) []string { return runtimeVersions[adapter].tested }

// Support says whether a runtime can take direct messages.
type Support struct {
	Available bool `json:"available"`
	Untested  bool `json:"untested,omitempty"`
	// Reason says why not, or why that is untested.
	Reason string `json:"reason,omitempty"`
}

// DirectSupport rules out the versions that are too old or known to fail. Any other must still
// show in its handshake that it has what its adapter uses.
func DirectSupport(adapter api.Adapter, version string) Support {
	return runtimeVersions[adapter].support(adapter, version)
}

func (v versions) support(adapter api.Adapter, version string) Support {
	switch {
	case len(v.tested) == 0:
		return Support{Reason: fmt.Sprintf("a %s agent has only its inbox", adapter)}
	case v.bad[version] != "":
		return Support{Reason: fmt.Sprintf("%s %s %s; install another version", adapter, version, v.bad[version])}
	case slices.Contains(v.tested, version):
		return Support{Available: true}
	case semver.Compare("v"+version, "v"+v.tested[0]) < 0:
		return Support{Reason: fmt.Sprintf("direct delivery needs %s %s or later, and this is %s; upgrade it", adapter, v.tested[0], version)}
	}
	return Support{Available: true, Untested: true, Reason: fmt.Sprintf("direct delivery is tested on %s %s, and this is %s", adapter, strings.Join(v.tested, ", "), version)}
}
