package landing

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/ids"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/payloads"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/checks"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

// maxLayers bounds what is checked together, since all that is left is stacked again after each failure.
const maxLayers = 64

// plan also returns a digest, which is the same for work that one run of a check speaks for.
func (s *step) plan(e entry) (_ checks.Plan, digest string, _ error) {
	plan, err := s.Checks.Plan(s.node, e.Recipe, e.Profile)
	subfolder := e.Workspace.Subfolder()
	if plan.Check.AtTop && !slices.ContainsFunc(plan.Setups, func(setup checks.Step) bool { return !setup.AtTop }) {
		subfolder = ""
	}
	text, _ := json.Marshal([]any{plan, e.Furnishings, subfolder}) // each of them is JSON already
	return plan, payloads.Hash(text), err
}

// stack takes up the oldest work, and all that can be checked with it.
func (s *step) stack(ctx context.Context) error {
	_, digest, err := s.plan(s.entries[0])
	if err != nil {
		return s.write(ctx, s.turnAway(s.entries[:1], fault{Error: api.AsError(err)}))
	}
	var request nodeproto.StackRequest
	byID := map[string]entry{}
	for _, e := range s.entries {
		if _, own, err := s.plan(e); err == nil && own == digest && len(byID) < maxLayers {
			request.Candidates, byID[e.id()] = append(request.Candidates, e.Candidate), e
		}
	}
	stack, err := s.node.Helper.Stack(ctx, request)
	if err != nil {
		return err
	}
	var writes []store.Func
	for _, rejection := range stack.Rejected {
		why := fault{Error: rejection.Error}
		if rejection.Repairable {
			why.tip, why.report = stack.Tip, "Resolve that, and keep the intent of both sides. A conflict is marked in its file, unless the file is binary or was deleted on one side."
		}
		writes = append(writes, s.turnAway([]entry{byID[rejection.ID]}, why))
	}
	stack.Rejected = nil
	s.restack(stack, digest)
	for _, layer := range stack.Layers {
		e := byID[layer.Workspace.ID]
		s.Members[e.id()], s.Kinds[e.id()] = e.seq, e.Kind
	}
	if len(stack.Layers) == 0 {
		s.dropStack()
	}
	return s.write(ctx, writes...)
}

// decide acts on what is known of the stack.
func (s *step) decide(ctx context.Context) error {
	members := s.members()
	action, layers := next(s.outcomes())
	if !members[0].Recipe.HasCheck() || s.Stack.Layers[0].Commit == s.Stack.Tip {
		action, layers = land, len(members)
	}
	branch := members[0].Workspace.Target
	switch action {
	case check:
		s.Trial = &trial{ID: ids.New("trial"), Layers: layers}
		tested := max(layers, 1)
		return s.write(ctx, s.mark(members[:tested], api.LandingTesting, ""), s.mark(members[tested:], api.LandingQueued, ""))
	case land:
		return s.seal(ctx, members, layers)
	case blame:
		found, _ := s.verdictAt(1)
		why := fault{Error: api.Errorf(api.CodeCheckFailed, "on the tip of %s, which passes by itself, %s", branch, found.Message), tip: s.Stack.Tip, report: found.Report}
		s.dropStack()
		return s.write(ctx, s.turnAway(members[:1], why))
	default:
		found, _ := s.verdictAt(0)
		why := api.Errorf(api.CodeBranchFailing, "%s fails by itself at %.12s, with no new work on it (%s); fix that, then land the work again", branch, s.Stack.Tip, found.Message)
		s.Verdicts = nil // the cause may lie outside the files
		return s.turnAwayAll(ctx, why)
	}
}
