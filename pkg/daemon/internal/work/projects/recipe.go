package projects

import (
	"fmt"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/internal/project"
)

// Recipe is how work is set up and proven. It is fixed at submission, and its JSON form is stored.
type Recipe struct {
	// Asked is what the request said.
	Asked api.Checking `json:"asked,omitzero"`
	// Distrust says why the project's file, as it was, did not count.
	Distrust string `json:"distrust,omitempty"`

	// SetupProfiles are those whose setup runs before the project's own. Empty means the job's.
	SetupProfiles []string    `json:"setup_profiles,omitempty"`
	Setup         api.Command `json:"setup,omitzero"`
	nodeproto.Furnishings

	Check   api.Command `json:"check,omitzero"`
	Repairs int         `json:"repairs"`
	Protect []string    `json:"protect,omitempty"`
	// Always runs even the project's check on work that has changed nothing, since a template has asked for it.
	Always bool `json:"always,omitempty"`
	// OfStep marks the check of one step, which says nothing of its run, and protects paths from that step alone.
	OfStep bool `json:"of_step,omitempty"`
}

// HasCheck is false for no recipe at all.
func (r *Recipe) HasCheck() bool { return r != nil && !r.Check.IsZero() }

// IsProjectsCheck reports whether the check is the project's. That runs at the top of the
// worktree, and only on work that has changed something.
func (r *Recipe) IsProjectsCheck() bool { return r.Asked.Check.IsZero() }

// PendingCheck is the check of work that has not run, if it has one.
func (r *Recipe) PendingCheck() *api.Check {
	if !r.HasCheck() {
		return nil
	}
	return &api.Check{State: api.CheckPending, Command: r.Check}
}

// RequireTrust refuses to land work while the owner has not vouched for the project's file.
func (r *Recipe) RequireTrust() error {
	if r.Distrust == "" {
		return nil
	}
	return api.Errorf(api.CodeUntrustedProject, "nothing can land, as %s", r.Distrust)
}

// Recipe lays a request over the file's trusted version. The zero Project is for work that is not in a worktree.
func (p *Project) Recipe(asked api.Checking) (*Recipe, error) {
	settings, err := project.Parse(p.file(), p.TrustedText)
	if err != nil {
		return nil, api.Errorf(api.CodeInvalidConfig, "the trusted version of %v; fix it, and run `firefly project trust`", err)
	}
	r := &Recipe{
		Asked: asked, Distrust: p.distrust(), Setup: settings.Setup, Check: settings.Check, Repairs: settings.Repairs, Protect: settings.Protect,
		Furnishings: nodeproto.Furnishings{
			Include:        p.Trust == api.ProjectTrusted || p.Trust == api.ProjectChanged,
			IncludeOnNodes: settings.IncludeOnNodes, Submodules: settings.Submodules,
		},
	}
	if asked.Repairs != nil {
		r.Repairs = *asked.Repairs
	}
	switch {
	case asked.NoCheck && !asked.Check.IsZero():
		return nil, api.Errorf(api.CodeInvalidRequest, "give either a check or no_check, and not both").WithParam("no_check")
	case asked.NoCheck:
		r.Check, r.Protect = api.Command{}, nil
	case !asked.Check.IsZero():
		r.Check = asked.Check
	}
	if asked.Protect != nil {
		r.Protect = *asked.Protect
	}
	if err := project.CheckPatterns(r.Protect); err != nil {
		return nil, api.Errorf(api.CodeInvalidRequest, "%v", err).WithParam("protect")
	}
	if len(r.Protect) > 0 && !r.HasCheck() {
		return nil, api.Errorf(api.CodeInvalidRequest, "protected paths are enforced by a check, and this work has none; give one, even `true`").WithParam("protect")
	}
	return r, nil
}

// TrustCommand returns the command that trusts a checkout.
func TrustCommand(node, checkout string) string {
	const trust = "firefly project trust"
	if node == api.LocalNode {
		return trust
	}
	return strings.Join([]string{trust, "--node", node, checkout}, " ")
}

func (p *Project) distrust() string {
	trust := TrustCommand(p.Node, p.Checkout)
	switch {
	case p.Trust == api.ProjectUntrusted:
		return fmt.Sprintf("%s is not trusted, and so is ignored; read it, then run `%s`", p.file(), trust)
	case p.Trust != api.ProjectChanged:
		return ""
	case api.HasCode(p.unreadable, api.CodeNotFound):
		return fmt.Sprintf("%s is gone, and its last trusted version still counts; put it back, or run `%s --revoke`", p.file(), trust)
	default:
		return fmt.Sprintf("%s has changed, and its last trusted version still counts; read it, then run `%s`", p.file(), trust)
	}
}
