package workspace

import (
	"cmp"
	"context"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/node/internal/subprocess"
	"github.com/firefly-bridge/firefly/pkg/node/internal/userenv"
)

// Propose pushes a worktree's branch, and opens a pull request unless the branch has one.
func (a Area) Propose(ctx context.Context, request nodeproto.ProposeRequest) (pull api.PullRequest, _ error) {
	ws, env := request.Workspace, a.source.Env(ctx)
	program, found := env.Path().Find("gh")
	if !found {
		return pull, api.Errorf(api.CodePullRequestFailed, "gh is not installed; install it, for example with `apt install gh`, and run `gh auth login`")
	}
	offer := a.offerWork
	if request.Fetched != "" {
		offer = a.offerFetched
	}
	work, err := offer(ctx, request)
	switch {
	case err != nil:
		return pull, err
	case work.isEmpty:
		return pull, api.Errorf(api.CodeNothingToLand, "%s has changed nothing, so there is nothing to propose", ws.ID)
	case work.isUnchecked:
		request.Body += "\n\n**The branch has changed since that check.**"
	}
	branch := work.branch
	pull.Commit = work.commit
	if err := a.push(ctx, ws, branch, pull.Commit); err != nil {
		return pull, err
	}
	gh := func(input string, args ...string) (string, error) {
		ctx, cancel := context.WithTimeout(ctx, gitTimeout)
		defer cancel()
		vars := env.ForChild(env.Path(), append(userenv.Credentials(), userenv.Git()...)...)
		output, err := subprocess.Command{Argv: append([]string{program, "pr"}, args...), Env: vars.List(), Dir: ws.Checkout, Stdin: []byte(input)}.Output(ctx)
		if err != nil {
			return "", api.Errorf(api.CodePullRequestFailed, "%s is pushed, but `gh pr %s` failed: %s", branch, args[0], complaint(err))
		}
		return strings.TrimSpace(string(output)), nil
	}
	if pull.URL, err = gh("", "list", "--head="+branch, "--json=url", "--jq=.[0].url // empty"); err != nil || pull.URL != "" {
		pull.Existed = true
		return pull, err
	}
	args := []string{"create", "--head=" + branch, "--title=" + request.Title, "--body-file=-"}
	if ws.Target != "" {
		args = append(args, "--base="+ws.Target)
	}
	pull.URL, err = gh(request.Body, args...)
	return pull, err
}

// offer is the work that a pull request would have.
type offer struct {
	branch, commit       string
	isEmpty, isUnchecked bool
}

func (a Area) offerWork(ctx context.Context, request nodeproto.ProposeRequest) (o offer, err error) {
	err = a.withWork(ctx, request.Workspace, func(i *inspection, done work, _ []string) error {
		changed, err := i.changedBy(ctx, done)
		o = offer{i.w.Branch, done.commit, len(changed) == 0, i.requireChecked(ctx, done, request.Checked) != nil}
		return err
	})
	return o, err
}

func (a Area) offerFetched(ctx context.Context, request nodeproto.ProposeRequest) (offer, error) {
	ws := request.Workspace
	o := offer{branch: ws.Branch, commit: request.Fetched}
	g, err := a.repositoryOf(ctx, ws.Checkout)
	if err != nil {
		return o, err
	}
	// The node has had the last word on that name, and it goes into a refspec.
	if !strings.HasPrefix(ws.Branch, branchFolder+"/") || g.run(ctx, "check-ref-format", heads+ws.Branch) != nil {
		return o, api.Errorf(api.CodeGitFailed, "%q is no branch of Firefly's, so it is not pushed", ws.Branch)
	}
	differs := func(other string) bool {
		return g.run(ctx, "diff-tree", "--quiet", "--end-of-options", other, o.commit) != nil
	}
	o.isEmpty, o.isUnchecked = !differs(ws.Base), request.Checked != "" && differs(request.Checked)
	return o, nil
}

// push sends a branch where git would send the target. It runs the user's pre-push hook, which Git LFS needs.
func (a Area) push(ctx context.Context, ws nodeproto.Workspace, branch, commit string) error {
	g, err := a.git(ctx, ws.Checkout)
	if err != nil {
		return err
	}
	remote, err := g.line(ctx, "for-each-ref", "--format=%(push:remotename)", heads+cmp.Or(ws.Target, branch))
	if err != nil {
		return err
	}
	g = a.withCredentials(ctx, g).withConfig(nil)
	delete(g.config, "core.hooksPath")
	if err := g.run(ctx, "push", "--quiet", "--", cmp.Or(strings.TrimPrefix(remote, "."), "origin"), commit+":"+heads+branch); err != nil {
		return api.Errorf(api.CodePullRequestFailed, "%s cannot be pushed: %s", branch, complaint(err))
	}
	return nil
}
