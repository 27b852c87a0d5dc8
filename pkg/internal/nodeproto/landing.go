package nodeproto

import (
	"context"
	"slices"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/transport"
)

// The steps of a landing, in order. Each may be repeated.
const (
	StackMethod   transport.Method[Request[StackRequest], Stack]             = "/v1/landings/stack"
	LayOutMethod  transport.Method[Request[LayOutRequest], Workspace]        = "/v1/landings/lay-out"
	SealMethod    transport.Method[Request[Stack], Stack]                    = "/v1/landings/seal"
	AdvanceMethod transport.Method[Request[AdvanceRequest], Advanced]        = "/v1/landings/advance"
	ClearMethod   transport.Method[Request[Workspace], transport.None]       = "/v1/landings/clear"
	BringInMethod transport.Method[Request[BringInRequest], []string]        = "/v1/landings/bring-in"
	ProposeMethod transport.Method[Request[ProposeRequest], api.PullRequest] = "/v1/landings/propose"
)

// Candidate is a worktree that is to land on its workspace's Target.
type Candidate struct {
	Workspace Workspace `json:"workspace"`
	Message   string    `json:"message"`
	NoSquash  bool      `json:"no_squash,omitempty"`
	Protect   []string  `json:"protect,omitempty"`
	Furnishings
}

// StackRequest has candidates of one checkout and one target, oldest first.
type StackRequest struct {
	Candidates []Candidate `json:"candidates"`
}

// Stack is work put on a branch's tip, one commit for each, on no branch yet. A candidate that is neither
// a layer nor rejected conflicts with an earlier layer, and has its turn once that is settled.
type Stack struct {
	Tip      string      `json:"tip"`
	TipTree  string      `json:"tip_tree"`
	Layers   []Layer     `json:"layers,omitempty"`
	Rejected []Rejection `json:"rejected,omitempty"`
}

// Layer is one candidate's commit. If the branch has the work already, that is the tip itself.
type Layer struct {
	Candidate
	// Work is the commit in the worktree that Commit was made from.
	Work   string `json:"work"`
	Commit string `json:"commit"`
	Tree   string `json:"tree"`
	// Warnings name the work that it leaves out.
	Warnings []string `json:"warnings,omitempty"`
}

// Rejection says why a candidate cannot land on the tip.
type Rejection struct {
	ID    string     `json:"id"`
	Error *api.Error `json:"error"`
	// Repairable says that the agent could mend it.
	Repairable bool `json:"repairable,omitempty"`
}

// LayOutRequest asks for a commit's files, in a new folder away from the user's.
type LayOutRequest struct {
	// Workspace is any one of the candidates.
	Workspace Workspace `json:"workspace"`
	Commit    string    `json:"commit"`
	Furnishings
	// Included is filled in by the client.
	Included []IncludedFile `json:"included,omitempty"`
}

// AdvanceRequest asks for a branch to move from a stack's tip to its last layer.
type AdvanceRequest struct {
	Stack Stack `json:"stack"`
	// LookOnly moves nothing, and asks whether the branch has moved, or could.
	LookOnly bool `json:"look_only,omitempty"`
}

// Advanced is what came of that. The zero value says that the branch is elsewhere, and has not been moved.
type Advanced struct {
	Landed bool `json:"landed,omitempty"`
	// Ready answers LookOnly for a branch that could move now.
	Ready bool `json:"ready,omitempty"`
	// Blocked says why the checkout that has the branch is not ready.
	Blocked string `json:"blocked,omitempty"`
}

// BringInRequest asks for a commit to be merged into a worktree, for its agent to finish.
type BringInRequest struct {
	Workspace Workspace `json:"workspace"`
	Commit    string    `json:"commit"`
}

// ProposeRequest asks for a worktree's branch to be pushed, and a pull request to be opened.
type ProposeRequest struct {
	Workspace Workspace `json:"workspace"`
	Title     string    `json:"title"`
	Body      string    `json:"body"`
	// Checked is the commit that Body gives a check's result for, if any. If the work has changed since, Body says so.
	Checked string `json:"checked,omitempty"`
	// Fetched is filled in by the client, for work that it has brought from a mirror.
	Fetched string `json:"fetched,omitempty"`
}

// Stack changes neither the branch nor the user's files.
func (c *Client) Stack(ctx context.Context, request StackRequest) (Stack, error) {
	if _, err := c.supply(ctx, request.Candidates[0].Workspace); err != nil {
		return Stack{}, err
	}
	stack, err := call(ctx, c, StackMethod, request)
	if err != nil {
		return Stack{}, err
	}
	// A repair sends the tip back to the node, and a name would choose what is sent.
	if !IsObjectID(stack.Tip) || slices.ContainsFunc(stack.Rejected, func(r Rejection) bool { return r.Error == nil }) {
		return Stack{}, c.nonsense()
	}
	// What a layer is to land on, and with which message, is not for a node to say.
	for n, layer := range stack.Layers {
		asked := slices.IndexFunc(request.Candidates, func(candidate Candidate) bool { return candidate.Workspace.ID == layer.Workspace.ID })
		wellFormed := IsObjectID(layer.Work) && IsObjectID(layer.Commit) && IsObjectID(layer.Tree)
		if asked < 0 || !wellFormed || n > 0 && stack.Layers[0].Commit == stack.Tip {
			return Stack{}, c.nonsense()
		}
		stack.Layers[n].Candidate = request.Candidates[asked]
	}
	return stack, nil
}

// LayOut replaces the one folder that a branch's queue has, and returns it.
func (c *Client) LayOut(ctx context.Context, request LayOutRequest) (_ Workspace, err error) {
	if request.Included, err = c.included(ctx, request.Workspace, request.Furnishings); err != nil {
		return Workspace{}, err
	}
	return call(ctx, c, LayOutMethod, request)
}

// Seal makes a stack's commits again with the same trees, signed if the user's git signs.
// A mirror's stack is fetched, and sealed on the controller.
func (c *Client) Seal(ctx context.Context, stack Stack) (Stack, error) {
	top := stack.Layers[len(stack.Layers)-1]
	if !top.Workspace.IsMirrored() {
		return call(ctx, c, SealMethod, stack)
	}
	if err := c.fetch(ctx, top.Workspace, top.Commit); err != nil {
		return stack, err
	}
	sealed, err := call(ctx, c.home, SealMethod, stack.atOrigin())
	for n := range sealed.Layers {
		sealed.Layers[n].Candidate = stack.Layers[n].Candidate
	}
	return sealed, err
}

// Advance moves the branch, and the files of a checkout that has it, or changes nothing.
func (c *Client) Advance(ctx context.Context, request AdvanceRequest) (Advanced, error) {
	stack := request.Stack
	if !stack.Layers[0].Workspace.IsMirrored() {
		return call(ctx, c, AdvanceMethod, request)
	}
	request.Stack = stack.atOrigin()
	advanced, err := call(ctx, c.home, AdvanceMethod, request)
	if advanced.Landed {
		for _, layer := range stack.Layers {
			c.noteMerged(ctx, layer.Workspace, layer.Work)
		}
	}
	return advanced, err
}

func (s Stack) atOrigin() Stack {
	s.Layers = slices.Clone(s.Layers)
	for n, layer := range s.Layers {
		s.Layers[n].Workspace = layer.Workspace.atOrigin()
	}
	return s
}

// Clear removes what [Client.LayOut] made for the queue of a candidate's workspace.
func (c *Client) Clear(ctx context.Context, workspace Workspace) error {
	_, err := call(ctx, c, ClearMethod, workspace)
	return err
}

// BringIn returns the files that conflict. The worktree's next commit concludes the merge.
func (c *Client) BringIn(ctx context.Context, request BringInRequest) ([]string, error) {
	if _, err := c.supply(ctx, request.Workspace, request.Commit); err != nil {
		return nil, err
	}
	return call(ctx, c, BringInMethod, request)
}

// Propose runs the user's own git and gh, on the machine that has the user's checkout.
func (c *Client) Propose(ctx context.Context, request ProposeRequest) (api.PullRequest, error) {
	ws := request.Workspace
	if !ws.IsMirrored() {
		return call(ctx, c, ProposeMethod, request)
	}
	committed, err := c.CommitWorkspace(ctx, CommitRequest{Workspace: ws})
	if err == nil {
		err = c.fetch(ctx, ws, committed.Head)
	}
	if err != nil {
		return api.PullRequest{}, err
	}
	request.Workspace, request.Fetched = ws.atOrigin(), committed.Head
	return call(ctx, c.home, ProposeMethod, request)
}
