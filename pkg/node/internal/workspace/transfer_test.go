package workspace

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/testing/assert"
)

func (f *fixture) export(ws nodeproto.Workspace, dir string) (nodeproto.Export, error) {
	have, err := f.ListCommits(f.t.Context(), nodeproto.ListCommitsRequest{Dir: dir, Base: ws.Base})
	if err != nil {
		return nodeproto.Export{}, err
	}
	return f.Export(f.t.Context(), nodeproto.ExportRequest{Workspace: ws, Have: have})
}

func (f *fixture) clone() string {
	f.sh(f.home, `git clone -q --no-local "my prøject" clone`)
	return filepath.Join(f.home, "clone")
}

func TestABranchIsCarriedToAnotherCheckout(t *testing.T) {
	f := newFixture(t)
	clone := f.clone()
	f.sh(f.checkout, `echo unpushed > u; git add u; git commit -qm "Only on the node"`)
	f.sh(clone, `echo mine > b.txt; git commit -qam "Only here"`)
	carry := func(ws nodeproto.Workspace) (api.MergeReport, error) {
		export, err := f.export(ws, clone+"/src")
		assert.NoError(t, err)
		return f.Import(t.Context(), nodeproto.ImportRequest{ID: "job_far", Dir: clone + "/src", Node: "far", Export: export})
	}

	good := f.worktree("good", `echo three >> src/a.txt`)
	_, err := carry(good)
	f.refused(err, api.CodeMergeConflict, "Only on the node", "git cherry-pick")
	f.expect(clone, `git log --format=%s`, "Only here\nfirst")

	f.sh(clone, `git pull -q --no-rebase --no-edit`)
	for _, want := range []api.MergeOutcome{api.MergeCommit, api.MergeUpToDate} {
		if merge, err := carry(good); err != nil || merge.Outcome != want || merge.Branch != "far/firefly/good" {
			t.Fatalf("got %+v, %v; want %s", merge, err, want)
		}
	}
	f.expect(clone, `cat u b.txt; tail -1 src/a.txt; git status --porcelain; git fsck --no-dangling`, "unpushed\nmine\nthree")

	_, err = carry(f.worktree("bad", `echo theirs > b.txt`))
	f.refused(err, api.CodeMergeConflict, "git merge far/firefly/bad")
	f.expect(clone, `cat b.txt; git show far/firefly/bad:b.txt`, "mine\ntheirs")

	f.sh(f.home, `git init -q other; cd other; git commit -q --allow-empty -m unrelated`)
	_, err = f.export(good, f.home+"/other")
	f.refused(err, api.CodeInvalidWorkspace, "shares no recent history")
	_, err = f.export(good, f.home)
	f.refused(err, api.CodeInvalidWorkspace, "--on-node")
}

func TestANodeCannotMoveOtherBranchesOrWriteIntoDotGit(t *testing.T) {
	f := newFixture(t)
	clone := f.clone()
	sound, err := f.export(f.worktree("fix", `echo x > x`), clone)
	assert.NoError(t, err)
	intoDotGit := f.sh(f.checkout, `
		tree=$(printf '100644 blob %s\tconfig\n' $(git rev-parse HEAD:b.txt) | git mktree)
		commit=$(git commit-tree -p HEAD -m x $(printf '040000 tree %s\t.git\n' $tree | git mktree))
		git update-ref refs/heads/firefly/bad $commit; echo $commit`)
	g, err := f.git(t.Context(), f.checkout)
	assert.NoError(t, err)
	pack, err := g.withInput("firefly/bad\n^main\n").output(t.Context(), "pack-objects", "--revs", "--stdout")
	assert.NoError(t, err)

	before := f.sh(clone, everything)
	for _, export := range []nodeproto.Export{
		{Branch: "main", Head: sound.Head, Pack: sound.Pack},
		{Branch: "firefly/../../../heads/main", Head: sound.Head, Pack: sound.Pack},
		{Branch: sound.Branch, Head: "--all", Pack: sound.Pack},
		{Branch: sound.Branch, Head: sound.Head, Bases: []string{"--output=x"}, Pack: sound.Pack},
		{Branch: sound.Branch, Head: sound.Head, Pack: sound.Pack[:len(sound.Pack)/2]},
		{Branch: sound.Branch, Head: intoDotGit, Pack: []byte(pack)},
	} {
		_, err := f.Import(t.Context(), nodeproto.ImportRequest{ID: "job_far", Dir: clone, Node: "far", Export: export})
		f.refused(err, api.CodeGitFailed)
	}
	f.expect(clone, everything, before)
}

func TestOnlyABranchOfFireflysIsProposedForANode(t *testing.T) {
	f := newFixture(t)
	ws := f.worktree("fix", `echo x > x`)
	request := nodeproto.ProposeRequest{Workspace: ws, Fetched: f.commit(ws).Head}
	_, err := f.offerFetched(t.Context(), request)
	assert.NoError(t, err)
	for _, request.Workspace.Branch = range []string{"main", "firefly/a:b"} {
		_, err := f.offerFetched(t.Context(), request)
		f.refused(err, api.CodeGitFailed, "no branch of Firefly's")
	}
}

func TestAWorktreeThatIsHalfMadeHoldsUpNoTransfer(t *testing.T) {
	f := newFixture(t)
	// This is the HEAD that `git worktree add` writes first.
	f.sh(f.checkout, `git worktree add -q --detach ../other; git rev-parse HEAD | tr 1-9a-f 0 > .git/worktrees/other/HEAD`)
	missing, err := f.FindMissing(t.Context(), nodeproto.Objects{Checkout: f.checkout, Wanted: []string{strings.Repeat("1", 40)}})
	assert.NoError(t, err)
	assert.Mentions(t, strings.Join(missing.Have, " "), f.sh(f.checkout, "git rev-parse HEAD"))
}
