package agentwork

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/profiles"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/projects"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/internal/transport"
)

// inherit has the node lay out what the job gets of the user's and the project's own setup. The trust
// is read at each start, so that a queued job does not outlast its revocation.
func (r *run) inherit(ctx context.Context, profile *profiles.Profile) (inherited nodeproto.Inherited, err error) {
	request, home, checkout := profile.InheritOn(r.node), projects.NodeOf(r.node.Name, r.Job.Place), r.Job.Place.UserCheckout()
	request.Workspace, request.TrustCommand = r.Job.Place, projects.TrustCommand(home, checkout)
	if len(request.Parts) > 0 {
		if request.Trusted, err = store.Get(ctx, r.Store, func(ctx context.Context, tx *store.Tx) ([]nodeproto.AgentFile, error) {
			return projects.TrustedAgentFiles(ctx, tx, home, checkout)
		}); err != nil {
			return inherited, err
		}
	}
	inherited, err = r.node.Helper.Inherit(ctx, request)
	if !transport.IsOutdated(err) || profile.NeedsInherit() {
		return inherited, err
	}
	inherited = nodeproto.Inherited{Servers: request.Servers}
	if checkout != "" {
		inherited.Warnings = []string{fmt.Sprintf(
			"any deny rules, hooks and .claude/rules of the project's are skipped, and %s is too old to look for them; run `firefly node upgrade %[1]s`", r.node.Name)}
	}
	return inherited, nil
}

// overridden returns an environment with some variables replaced.
func overridden(env []string, vars map[string]string) []string {
	for _, name := range slices.Sorted(maps.Keys(vars)) {
		env = slices.DeleteFunc(slices.Clone(env), func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
		env = append(env, name+"="+vars[name])
	}
	return env
}
