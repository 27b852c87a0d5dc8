package workspace

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/testing/assert"
)

var (
	sequences = flag.Uint64("sequences", 16, "how many random sequences of git operations to check")
	firstSeed = flag.Uint64("first-seed", 1, "the seed of the first of them")
)

const branch = "firefly/fix"

// TestThePromisesAboutGit has an agent and a user do random things with git, between which
// Firefly commits, shows, merges and cleans. A failure prints the steps that led to it.
func TestThePromisesAboutGit(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*sequences; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			s := newSequence(t, seed)
			s.attempt()
			steps := []func(){s.attempt, s.attempt, s.userActs, s.userActs, s.userActs, s.review, s.tidy}
			for n := 0; n < 7 && !s.over; n++ {
				steps[s.random.IntN(len(steps))]()
			}
			for _, step := range []func(){s.review, s.tidy, s.force} {
				if !s.over {
					step()
				}
			}
		})
	}
}

type sequence struct {
	ledger
	ws    nodeproto.Workspace
	steps []string
	// left are the commits that the agent left behind on a detached HEAD.
	left []string
	over bool
}

func newSequence(t *testing.T, seed uint64) *sequence {
	t.Helper()
	s := &sequence{ledger: ledger{
		fixture: newFixture(t), random: rand.New(rand.NewPCG(seed, 0)),
		authors: map[string]author{}, chosen: map[string]bool{}, blobs: map[string]string{},
	}}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log("\n" + strings.Join(s.steps, "\n"))
		}
	})
	s.sh(s.checkout, addSubmodule+"; git branch release")
	for range 5 {
		s.sh(s.checkout, s.fill(`WRITE; git add -A; git commit -qm old`, byUser))
	}
	s.ws = s.worktree("fix", s.fill(`echo TEXT > made; echo TEXT > b.txt`, bySetup))
	s.noteSetup(s.ws)
	return s
}

func pick[T any](s *sequence, choices ...T) T { return choices[s.random.IntN(len(choices))] }

// fill puts a random path and new contents into a script.
func (s *sequence) fill(script string, by author) string {
	script = strings.ReplaceAll(script, "WRITE", "mkdir -p d; echo TEXT > FILE")
	script = strings.ReplaceAll(script, "FILE", pick(s, "f1", "f2", "f3", "f4", "f5", "f6", "f7", "d/f8", "d/f9"))
	script = strings.ReplaceAll(script, "BACK", pick(s, "HEAD", "HEAD~1", "HEAD~2", "HEAD~3"))
	for strings.Contains(script, "TEXT") {
		script = strings.Replace(script, "TEXT", s.newContent(by), 1)
	}
	return script
}

func (s *sequence) tip() string { return s.sh(s.checkout, "git rev-parse "+branch) }

func (s *sequence) agentActs() {
	// After these, whatever differs in the folder is the agent's choice.
	choices := []string{
		`rm FILE`, `git rm -q FILE; git commit -qm rm`, `git revert --no-edit HEAD`, `git stash pop`,
		`git reset -q --soft HEAD~1`, `git reset -q HEAD~1`, `git cherry-pick main`, `WRITE; git add FILE; git commit -q --amend -m amended`,
	}
	others := []string{
		`WRITE`, `WRITE`, `WRITE`, `WRITE`, `WRITE; git add FILE; git commit -qm one`, `WRITE; git add FILE; git commit -qm one`,
		`git add -A; git commit -qm all`, `WRITE; git add FILE; echo TEXT > FILE`, `echo TEXT > debug.log`,
		`git checkout -q --detach BACK`, `git checkout -q --detach main`, `git switch -qC other`, `git switch -q ` + branch, `git switch -q ` + branch,
		`git stash -q`, `git bisect start HEAD HEAD~4`, `git bisect good`, `git bisect reset`, `git reset -q --hard BACK`,
		`git rebase -q --autostash main`, `git merge -q --no-edit main`, `git rebase --abort || git merge --abort || git reset -q --hard`,
		`git update-index --assume-unchanged FILE; WRITE`, `git update-index --skip-worktree FILE; WRITE`,
		checkOutSubmodule, `echo TEXT > lib/new`, `test -e lib/.git; cd lib; echo TEXT > l; git commit -qam inner`,
	}
	n := s.random.IntN(len(choices) + len(others))
	script := s.fill(append(choices, others...)[n], byAgent)
	before, committed := s.onDisk(s.ws.Dir), s.listing(s.ws.Dir, "git ls-tree -r HEAD", 2)
	detached, _ := s.try(s.ws.Dir, `! git symbolic-ref -q HEAD >/dev/null && git rev-parse HEAD`)
	_, ok := s.try(s.ws.Dir, script)
	s.steps = append(s.steps, fmt.Sprintf("agent: %s (%t)", script, ok))
	now, _ := s.try(s.ws.Dir, `git symbolic-ref -q HEAD || git rev-parse HEAD`)
	if ok && detached != "" && now != detached && (strings.Contains(script, "switch") || strings.Contains(script, "checkout")) {
		s.left = append(s.left, detached)
	}
	after := s.onDisk(s.ws.Dir)
	for path, content := range after.changedFrom(before) {
		// The agent may take back an edit that it has not committed.
		s.chosen[path+"="+content] = s.chosen[path+"="+content] || before[path] != committed[path]
	}
	if n < len(choices) {
		head, parent := s.listing(s.ws.Dir, "git ls-tree -r HEAD", 2), s.listing(s.ws.Dir, "git ls-tree -r HEAD~1", 2)
		for _, changes := range []files{after.changedFrom(before), after.changedFrom(head), after.changedFrom(parent), head.changedFrom(parent)} {
			for path, content := range changes {
				s.chosen[path+"="+content] = true
			}
		}
	}
}

func (s *sequence) userActs() {
	script, by := pick(s,
		`WRITE; git add FILE; git commit -qm mine`, `WRITE; git add FILE; git commit -qm mine`, `git rm -q FILE; git commit -qm mine`,
		`WRITE`, `WRITE; git add FILE`, `git reset -q --hard; git clean -fdq`, `git reset -q --hard HEAD~1; git rev-parse -q --verify HEAD:lib || git reset -q --hard ORIG_HEAD`,
		`git switch -q release`, `git switch -q main`, "", "",
	), byUser
	if script == "" {
		script, by = `git worktree add -qf ../review `+branch+`; cd ../review; WRITE; git add FILE; git commit -qm review; git worktree remove .`, byUserOnBranch
	}
	script = s.fill(script, by)
	_, ok := s.try(s.checkout, script)
	s.steps = append(s.steps, fmt.Sprintf("user: %s (%t)", script, ok))
}

// attempt checks the first promise: the commit records what the agent changed, and undoes nothing.
func (s *sequence) attempt() {
	s.undoesNothing("prepare", func() { s.prepare(s.ws) })
	for range 1 + s.random.IntN(5) {
		s.agentActs()
	}
	var committed nodeproto.Committed
	var err error
	before, folder := s.tip(), s.onDisk(s.ws.Dir)
	old := s.history(s.checkout, "--all --reflog")
	s.undoesNothing("commit", func() {
		committed, err = s.Commit(s.t.Context(), nodeproto.CommitRequest{Workspace: s.ws, Message: "Do the task"})
	})
	if err != nil {
		s.steps = append(s.steps, "  refused: "+err.Error())
		if s.tip() != before || !strings.Contains(err.Error(), "conflict") && !strings.Contains(err.Error(), "under way") {
			s.t.Fatalf("the commit failed: %v", err)
		}
		return
	}
	recorded := s.inCommit(branch)
	for path, content := range folder {
		switch {
		case s.authors[content] != byAgent || strings.HasSuffix(path, ".log"):
		case strings.HasPrefix(path, "lib/"):
			s.warned(committed.Warnings, "lib/")
		case recorded[path] != content && !strings.Contains(old, content):
			s.t.Fatalf("the agent's %s is not on the branch", path)
		}
	}
}

// undoesNothing checks what a call does to the branch and to the agent's files.
func (s *sequence) undoesNothing(name string, call func()) {
	s.steps = append(s.steps, "firefly: "+name)
	tip, folder := s.tip(), s.onDisk(s.ws.Dir)
	head, _ := s.try(s.ws.Dir, `git rev-parse HEAD`)
	call()
	if changed := s.onDisk(s.ws.Dir).changedFrom(folder); len(changed) > 0 {
		kept := s.history(s.checkout, "--all --reflog "+head)
		for path := range changed {
			if s.authors[folder[path]] == byAgent && !strings.Contains(kept, folder[path]) {
				s.t.Fatalf("%s lost the agent's %s", name, path)
			}
		}
	}
	if s.tip() == tip {
		return
	}
	if _, ok := s.try(s.checkout, "git merge-base --is-ancestor "+tip+" "+branch); !ok {
		s.t.Fatalf("%s dropped commits from the branch", name)
	}
	for commit := range strings.FieldsSeq(s.sh(s.checkout, "git rev-list --no-merges "+branch+" --not "+tip+" "+head)) {
		parent, past := s.inCommit(commit+"^"), s.history(s.checkout, commit+"^")
		for path, content := range s.inCommit(commit).changedFrom(parent) {
			switch {
			case s.authors[content] == bySetup || strings.Contains(content, "<<<<<<<"):
				s.t.Fatalf("%s committed %s with %q", name, path, content)
			case s.authors[parent[path]] == bySetup || s.chosen[path+"="+content]:
			case s.authors[content] != byAgent || strings.Contains(past, content):
				s.t.Fatalf("%s changed %s from %q to %q, which the agent did not", name, path, parent[path], content)
			}
		}
	}
}

// review checks the second promise: merge lands what diff showed, or changes nothing.
func (s *sequence) review() {
	diff := s.diff(s.ws)
	for line := range strings.Lines(diff.Patch) {
		if content := strings.TrimSpace(line[1:]); line[0] == '+' && s.authors[content] == byUser && !s.wasChosen(content) {
			s.t.Fatalf("diff shows the user's %s as the job's:\n%s", content, diff.Patch)
		}
	}
	head := s.sh(s.checkout, `git rev-parse HEAD`)
	state, drafts := s.sh(s.checkout, everything), s.onDisk(s.checkout).changedFrom(s.inCommit(head))
	var err error
	s.undoesNothing("merge", func() { _, err = s.Merge(s.t.Context(), nodeproto.MergeRequest{Workspace: s.ws}) })
	if err != nil {
		s.steps = append(s.steps, "  refused: "+err.Error())
		if !api.HasCode(err, api.CodeMergeConflict) && !strings.Contains(strings.Join(diff.Warnings, "\n"), err.Error()) {
			s.t.Fatalf("merge failed for a reason that diff did not give: %v", err)
		}
		s.expect(s.checkout, everything, state)
		return
	}
	landed := s.inCommit("HEAD")
	if left := s.onDisk(s.checkout).changedFrom(landed); len(left.changedFrom(drafts)) > 0 {
		s.t.Fatalf("the user's uncommitted changes were %q, and are %q", drafts, left)
	}
	shown := map[string]bool{}
	for _, file := range diff.Files {
		shown[file.Path] = true
	}
	past := s.history(s.checkout, head)
	for path, content := range landed.changedFrom(s.inCommit(head)) {
		// What an earlier merge landed and the agent then took back is in no diff.
		takenBack := s.chosen[path+"="+content] || s.authors[s.inCommit(head)[path]] != byUser && strings.Contains(past, content)
		if (!shown[path] || !strings.Contains(diff.Patch, "+"+content)) && !takenBack {
			s.t.Fatalf("merge landed %s with %q, which diff did not show:\n%s", path, content, diff.Patch)
		}
	}
	for line := range strings.Lines(s.history(s.checkout, head+"..HEAD --no-merges")) {
		if content := strings.TrimSpace(line[1:]); line[0] == '+' && s.authors[content] == byUser && !s.wasChosen(content) && !strings.Contains(past, content) {
			s.t.Fatalf("merge landed a commit of the user's with %s", content)
		}
	}
	for path, content := range s.inCommit(branch) {
		if shown[path] && landed[path] != content && !strings.Contains(past, content) {
			s.t.Fatalf("diff showed %s, which did not land", path)
		}
	}
}

func (s *sequence) wasChosen(content string) bool {
	for choice, chosen := range s.chosen {
		// The content may stand between conflict markers that the agent went on to commit.
		if chosen && strings.Contains(choice, content) {
			return true
		}
	}
	return false
}

func (s *sequence) tidy()  { s.cleans(false) }
func (s *sequence) force() { s.cleans(true) }

// cleans checks the third promise: clean destroys nothing that exists nowhere else.
func (s *sequence) cleans(force bool) {
	s.steps = append(s.steps, fmt.Sprintf("firefly: clean, force=%t", force))
	held := []files{s.onDisk(s.ws.Dir), s.listing(s.ws.Dir, "git ls-files --stage", 1)}
	for _, commit := range append(s.left, branch, s.sh(s.ws.Dir, `git rev-parse HEAD`)) {
		held = append(held, s.inCommit(commit))
	}
	status := s.sh(s.ws.Dir, `git status --porcelain -- . ':!made' ':!b.txt'`)
	removed, err := s.clean(s.ws, force)
	if !force && api.HasCode(err, api.CodeUnmergedWork) {
		s.steps = append(s.steps, "  refused: "+err.Error())
		if len(s.onDisk(s.ws.Dir).changedFrom(held[0])) > 0 {
			s.t.Fatalf("a refused clean changed the files")
		}
		return
	}
	assert.NoError(s.t, err)
	s.over = true
	if status != "" && !force {
		s.t.Fatalf("git would have refused, for:\n%s", status)
	}
	kept := s.history(s.checkout, "--all $(git stash list --format=%H) "+removed.Saved)
	for _, place := range held {
		for path, content := range place {
			if by := s.authors[content]; by != "" && by != bySetup && !strings.HasSuffix(path, ".log") && !strings.Contains(kept, content) {
				s.t.Fatalf("clean destroyed %s with %s", path, content)
			}
		}
	}
}
