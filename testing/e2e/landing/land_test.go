package landing

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

func TestJobLandsAsOneCommitAndIsCleaned(t *testing.T) {
	u := newProject(t, checkedBy(noBadFiles))
	u.finish("one", "", "touch bad; git add .; git commit -qm Half", "mv bad one")
	u.sh("echo user > user.txt; git add .; git commit -qm User; echo unsaved >> story.txt")
	assert.Mentions(t, u.sh("firefly job land one"), "being checked on main", "landed on main")
	job := u.job("one")
	u.want("git log -1 --format='%H %an%n%B'; git log -1 --format=%s HEAD~", job.Landing.Commit+" Test User\nDo one\n\nDid turn 1.\n\nFirefly-Job: "+job.ID+"\n\nUser")
	u.want("git status --short; ls; git branch --list 'firefly/*'; git worktree list | wc -l", "M story.txt\none\nstory.txt\nuser.txt\n1")
	u.sh("firefly job land one")

	u.finish("two", "", "touch two; git add .; git commit -qm Own")
	u.sh("firefly job land --no-squash -m 'My words' two")
	u.want("git log -1 --format=%s; git log -1 --format=%s HEAD^2; git log --format=%s | grep -c 'Do one'", "My words\nOwn\n1")

	u.finish("idle", "", "true")
	u.fails("firefly job land idle", "changed nothing")
	assert.Mentions(t, u.DoAsOwner(t, "GET", "/metrics", nil).Body,
		`firefly_landings_total{state="landed"} 2`, `firefly_checks_total{stage="landing",state="passed"} 2`, "firefly_landing_queue_depth 0")
}

func TestLandingIsSignedIfTheUsersGitSigns(t *testing.T) {
	u := newProject(t, checkedBy("true"))
	u.sh(`git config gpg.format ssh; git config user.signingKey ~/key; git config commit.gpgSign true; git config gpg.ssh.allowedSignersFile ~/signers`)
	u.finish("one", "", "touch one")
	u.fails("firefly job land one", "could not sign")
	u.sh(`ssh-keygen -q -t ed25519 -N '' -f ~/key; echo "user@example.test $(cat ~/key.pub)" > ~/signers; firefly job land one; git verify-commit HEAD; test -e one`)
}

func TestWorkLandsOnTheBranchThatItCameFrom(t *testing.T) {
	u := newProject(t, checkedBy("true"))
	u.finish("one", "", "touch one")
	u.finish("two", "", "touch two")
	u.sh("git switch -qc elsewhere; firefly job land one")
	u.want("ls; git diff --name-only HEAD main", "story.txt\none")
	u.sh("git worktree add -q ../other main; firefly job land two")
	u.want("cd ../other; git status --short; ls", "one\nstory.txt\ntwo")
	u.fails("git switch -q --detach; firefly job submit --worktree --land x", "not on a branch")
}

func TestLandingWaitsForTheUsersFilesAndSaysWhy(t *testing.T) {
	u := newProject(t, checkedBy("true"))
	u.sh("echo mine > story.txt")
	u.submit("one", "--land", "echo agent > story.txt")
	assert.Mentions(t, u.awaitLanding("one", api.LandingWaiting).Message, "story.txt", "stash")
	assert.Mentions(t, u.sh("firefly project queue"), "one", "waiting")
	u.fails("firefly job send one more", "is landing")
	u.fails("firefly job clean --force one", "is landing")
	u.want("cat story.txt; git log --format=%s", "mine\nStart")

	// The queue's next look at the checkout is under way when the work is withdrawn, and finds it ready.
	helper := u.Process(t, suite.Node).PID
	u.sh(fmt.Sprintf("kill -STOP %d; sleep 2; firefly job land --withdraw one; git stash -q; kill -CONT %[1]d", helper))
	u.finish("two", "--land", "touch two")
	u.fails("firefly job wait one", "withdrawn")
	u.want("cat story.txt", "once")
	// A rebase leaves the branch, and would then replace it.
	u.sh("GIT_SEQUENCE_EDITOR='sed -i 1s/pick/edit/' git rebase -qi --root")
	_, err := u.Client.LandJob(t.Context(), "one", api.LandOptions{})
	assert.NoError(t, err)
	assert.Mentions(t, u.awaitLanding("one", api.LandingWaiting).Message, "rebase")
	u.want("git rebase --abort; firefly job wait one >/dev/null; cat story.txt", "agent")
}

func TestOnlyTheTreeThatPassedLands(t *testing.T) {
	g := newGate(t)
	g.put(map[string]string{api.ProjectFile: "repairs = 0\n" + checkedBy("touch junk; "+atGate+"; ! { test -e one && test -e user; }")})
	g.sh("firefly project trust; touch ~/gate/open")
	g.finish("one", "", "touch one")
	g.finish("two", "", "touch two")
	g.sh("rm ~/gate/open")
	_, err := g.Client.LandJob(t.Context(), "one", api.LandOptions{})
	assert.NoError(t, err)
	g.reached(3)
	for _, part := range []suite.Part{suite.Daemon, suite.Spawner, suite.Node} {
		g.Kill(t, part)
	}
	g.sh("touch user; git add user; git commit -qm User")
	g.open()
	g.fails("firefly job wait one", "which passes by itself", "no repair is left")
	if g.want("git log --format=%s", "User\nStart"); g.runs() != 5 {
		t.Errorf("the check ran %d times, want one for each job, for each tip with the work, and for the new tip alone", g.runs())
	}

	g.sh("rm ~/gate/open")
	_, err = g.Client.LandJob(t.Context(), "two", api.LandOptions{})
	assert.NoError(t, err)
	g.reached(6)
	g.sh("firefly job cancel two")
	suite.Eventually(t, "the check to end", func() bool {
		return len(g.checkProcesses()) == 0 && !strings.Contains(g.sh("git worktree list"), "landing")
	})
	g.want("git log --format=%s", "User\nStart")
}

func TestBranchThatFailsByItselfBlamesNoJob(t *testing.T) {
	u := newProject(t, checkedBy(noBadFiles))
	one, two := u.finish("one", "--group g", "touch one"), u.finish("two", "--group g", "touch two")
	u.sh("touch bad; git add .; git commit -qm Break")
	u.fails("firefly job land --repair --group g", "main fails by itself")
	if len(one.prompts())+len(two.prompts()) != 2 || u.job("two").Landing.Code != api.CodeBranchFailing {
		t.Errorf("an agent was asked to repair, or the landing is %+v", u.job("two").Landing)
	}
	u.finish("mend", "--land", "rm bad")
	u.want("firefly job land --group g >/dev/null 2>&1; ls", "one\nstory.txt\ntwo")
}

// An agent that has no shell can only edit the files.
func TestConflictIsRepairedAndThenWaitsForReview(t *testing.T) {
	u := newUser(t, suite.Options{Providers: []scripted.Provider{scripted.Claude}}, nil)
	var path string
	write := func(text string) []scripted.Reply {
		return []scripted.Reply{scripted.Call("Read", fmt.Sprintf(`{"file_path":%q}`, path)), scripted.WriteFile(path, text), scripted.Text("Done.")}
	}
	submitted := make(chan struct{})
	script := u.Model.ScriptFunc(func(request *scripted.Request) scripted.Reply {
		<-submitted
		// The first repair leaves the markers in.
		return slices.Concat(write("agent\n"), []scripted.Reply{scripted.Text("Looks fine.")}, write("user and agent\n"))[min(request.Index, 6)]
	})
	u.sh("firefly job submit --worktree --name one --check true " + script.Marker)
	path = u.job("one").Workspace + "/story.txt"
	close(submitted)
	u.sh("firefly job wait one; echo user > story.txt; touch other; git add .; git commit -qm User")
	u.fails("firefly job land one", "conflicts with main in story.txt", "review")
	assert.Mentions(t, script.Request(t, 3).Last().Text, "could not land on main", "story.txt")
	assert.Mentions(t, script.Request(t, 4).Last().Text, "conflict markers in story.txt")
	assert.Mentions(t, script.Request(t, 5).Last().Text, "<<<<<<<", "user", "agent")
	u.want("cat story.txt; firefly job diff --stat one | tail -n +2 | awk '{print $3}'", "user\nstory.txt")
	u.want("firefly job land one >/dev/null 2>&1; cat story.txt; ls; git log --format=%s | wc -l", "user and agent\nother\nstory.txt\n3")
}

func TestMarkersThatTheAgentCommitsDoNotLand(t *testing.T) {
	u := newProject(t, "repairs = 1\n"+checkedBy("true"))
	u.finish("one", "", "echo agent > story.txt", "git commit -qam Merged")
	u.sh("echo user > story.txt; git commit -qam User")
	u.fails("firefly job land --repair one", "conflict markers")
	u.fails("firefly job merge --force one", "conflict markers")
	u.want("cat story.txt", "user")
}

func TestInteractiveAgentsWorkLands(t *testing.T) {
	u := newProject(t, checkedBy(noBadFiles))
	u.sh(`firefly agent profile add --name sh --adapter generic --workspace . --argv-json '["/bin/sh", "-c", "touch made; sleep 600"]'
		firefly bus run create r; firefly agent launch sh --run r --name helper --worktree --yes`)
	suite.Eventually(t, "the agent to work", func() bool { return strings.Contains(u.sh("firefly agent diff --stat helper"), "made") })
	u.fails("firefly agent land helper", "stop it first")
	u.sh("firefly agent stop helper")
	suite.Eventually(t, "the agent to end", func() bool {
		agent, err := u.Client.Agent(t.Context(), "helper")
		return err == nil && agent.State.Ended()
	})
	assert.Mentions(t, u.sh("firefly agent land helper; git log -1 --stat"), "landed on main", "Firefly-Agent: ", "made")
}

func TestAgentThatWasLaunchedToLandDoesSoOnlyAfterACleanExit(t *testing.T) {
	u := newProject(t, checkedBy(noBadFiles))
	u.sh("firefly bus run create r")
	for _, c := range []struct {
		name, end string
		want      api.Code
	}{{"done", "true", ""}, {"bad", "true", api.CodeCheckFailed}, {"crashed", "exit 3", api.CodeJobInterrupted}, {"stopped", "sleep 600", api.CodeJobInterrupted}} {
		u.sh(fmt.Sprintf(`firefly agent profile add --name %[1]s --adapter generic --workspace . --argv-json '["/bin/sh", "-c", "touch %[1]s; %[2]s"]'
			firefly agent launch %[1]s --run r --worktree --land --yes; test %[1]s != stopped || firefly agent stop stopped`, c.name, c.end))
		var landing api.Landing
		suite.Eventually(t, c.name+" to settle", func() bool {
			agent, err := u.Client.Agent(t.Context(), c.name)
			assert.NoError(t, err)
			landing = *agent.Landing
			return landing.State == api.LandingLanded || landing.State == api.LandingFailed
		})
		if landing.Code != c.want {
			t.Errorf("the landing of %s is %+v", c.name, landing)
		}
	}
	u.want("ls", "done\nstory.txt")
	u.want("firefly agent land crashed >/dev/null 2>&1; ls", "crashed\ndone\nstory.txt")
}
