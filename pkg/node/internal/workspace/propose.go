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
	var branch string
	err := a.withWork(ctx, ws, func(i *inspection, done work, _ string) error {
		if i.requireChecked(ctx, done, request.Checked) != nil {
			request.Body += "\n\n**The branch has changed since that check.**"
		}
		changed, err := i.changedBy(ctx, done)
		if branch, pull.Commit = i.w.Branch, done.commit; err == nil && len(changed) == 0 {
			return api.Errorf(api.CodeNothingToLand, "%s has changed nothing, so there is nothing to propose", ws.ID)
		}
		return err
	})
	if err != nil {
		return pull, err
	}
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
