package nodeproto

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/internal/transport"
)

// The methods that keep a mirror: a repository on a node that has no files of its own, and is
// given the commits of one of the controller's checkouts as work needs them.
const (
	LayoutMethod         transport.Method[Request[transport.None], Layout]            = "/v1/workspaces/layout"
	IsMadeMethod         transport.Method[Request[Workspace], bool]                   = "/v1/workspaces/is-made"
	DescribeOriginMethod transport.Method[Request[Workspace], Likeness]               = "/v1/mirrors/describe"
	OpenMirrorMethod     transport.Method[Request[OpenMirrorRequest], transport.None] = "/v1/mirrors/open"
	PointMirrorMethod    transport.Method[Request[PointRequest], transport.None]      = "/v1/mirrors/point"
	ReadIncludedMethod   transport.Method[Request[string], []IncludedFile]            = "/v1/mirrors/included"
)

// Layout is where a machine keeps one controller's workspaces and mirrors.
type Layout struct {
	Work    string `json:"work"`
	Mirrors string `json:"mirrors"`
}

// Own returns a private folder, or a worktree of a controller's checkout, as the controller itself would have it.
func (l Layout) Own(ws Workspace) Workspace {
	ws.Dir, ws.Checkout, ws.Origin = filepath.Join(l.Work, ws.ID, ws.Subfolder()), ws.UserCheckout(), ""
	return ws
}

// Mirrored is [Layout.Own] for another machine, where a worktree comes from a mirror.
func (l Layout) Mirrored(ws Workspace) Workspace {
	if ws = l.Own(ws); ws.Kind == Worktree {
		ws.Origin = ws.Checkout
		ws.Checkout = filepath.Join(l.Mirrors, fmt.Sprintf("%.8x", sha256.Sum256([]byte(ws.Origin))))
	}
	return ws
}

// TargetRef names the target in the repository that the worktree is made from.
func (w Workspace) TargetRef() string {
	// A mirror's own worktrees have the branches of that form.
	if w.IsMirrored() && strings.HasPrefix(w.Target, "firefly/") {
		return "refs/remotes/controller/" + w.Target
	}
	return "refs/heads/" + w.Target
}

// Likeness is what a mirror copies from its origin, besides objects.
type Likeness struct {
	ObjectFormat string `json:"object_format"`
	// Config has the user's identity, and their settings for line ends.
	Config map[string]string `json:"config,omitempty"`
	// Exclude has the patterns that git ignores beside those of the committed files.
	Exclude string `json:"exclude,omitempty"`
	// Shallow has the commits at which a shallow clone's history ends.
	Shallow []string `json:"shallow,omitempty"`
	// Refs are the target, and the tags in the history of the work.
	Refs map[string]string `json:"refs,omitempty"`
}

// OpenMirrorRequest asks for a worktree's mirror to exist, and to have its origin's settings.
type OpenMirrorRequest struct {
	Workspace Workspace `json:"workspace"`
	Likeness  Likeness  `json:"likeness"`
}

// PointRequest sets references to objects that have arrived.
type PointRequest struct {
	Workspace Workspace         `json:"workspace"`
	Refs      map[string]string `json:"refs"`
}

// IncludedFile is an ignored file that a project wants in each worktree. Data is the target of a link.
type IncludedFile struct {
	Path string      `json:"path"`
	Mode fs.FileMode `json:"mode"`
	Data []byte      `json:"data"`
}

// Layout says where the machine keeps its workspaces.
func (c *Client) Layout(ctx context.Context) (Layout, error) {
	return call(ctx, c, LayoutMethod, transport.None{})
}

// supply gives a worktree's mirror some of the origin's commits, and its target as that is now.
// It does nothing for a worktree that has no mirror.
func (c *Client) supply(ctx context.Context, ws Workspace, commits ...string) (sent int64, _ error) {
	if !ws.IsMirrored() {
		return 0, nil
	}
	// Jobs that start together would each send the whole history.
	unlock, err := c.supplying.Lock(ctx, ws.Checkout)
	if err != nil {
		return 0, err
	}
	defer unlock()
	likeness, err := call(ctx, c.home, DescribeOriginMethod, ws)
	if err != nil {
		return 0, err
	}
	refs := map[string]string{}
	for n, commit := range commits { // so that the next transfer finds them
		refs[fmt.Sprint("refs/firefly/received/", n)] = commit
	}
	maps.Copy(refs, likeness.Refs)
	likeness.Refs = nil
	if _, err := call(ctx, c, OpenMirrorMethod, OpenMirrorRequest{Workspace: ws, Likeness: likeness}); err != nil {
		return 0, err
	}
	wanted := slices.DeleteFunc(slices.Collect(maps.Values(refs)), func(id string) bool { return id == "" })
	if sent, err = copyObjects(ctx, repository{c.home, ws.Origin}, repository{c, ws.Checkout}, wanted); err != nil {
		return 0, err
	}
	_, err = call(ctx, c, PointMirrorMethod, PointRequest{Workspace: ws, Refs: refs})
	return sent, err
}

// supplyStart sends what a worktree is to start from, unless the worktree has been made.
func (c *Client) supplyStart(ctx context.Context, ws Workspace) (sent int64, _ error) {
	if !ws.IsMirrored() {
		return 0, nil
	}
	if made, err := call(ctx, c, IsMadeMethod, ws); made || err != nil {
		return 0, err
	}
	return c.supply(ctx, ws, ws.Base, ws.FirstCommit())
}

// included returns the ignored files that a mirror lacks, if the project lets them leave the controller.
func (c *Client) included(ctx context.Context, ws Workspace, wanted Furnishings) ([]IncludedFile, error) {
	if !ws.IsMirrored() || !wanted.Include || !wanted.IncludeOnNodes {
		return nil, nil
	}
	return call(ctx, c.home, ReadIncludedMethod, ws.Origin)
}
