package cli

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/client"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

// newProject makes a repository with one file of two lines.
func newProject(t *testing.T, s *suite.Suite) string {
	t.Helper()
	s.Shell(t, s.Home.Dir, `git config --global user.name Tester; git config --global user.email tester@example.test
		git init -q -b main orchard; cd orchard; printf 'one\ntwo\n' > trees; git add .; git commit -qm Start`)
	return filepath.Join(s.Home.Dir, "orchard")
}

func wantMatch(t *testing.T, text string, parts ...string) {
	t.Helper()
	if pattern := "(?s)" + strings.Join(parts, ".*"); !regexp.MustCompile(pattern).MatchString(text) {
		t.Errorf("want %s in:\n%s", pattern, text)
	}
}

func awaitApproval(t *testing.T, s *suite.Suite, id string) api.Approval {
	t.Helper()
	var job api.Job
	suite.Eventually(t, "the agent to ask", func() bool {
		job, _ = s.Client.Job(t.Context(), id)
		return job.Approval != nil || job.State.Ended()
	})
	if job.Approval == nil {
		t.Fatalf("the job is %s (%v), and has not asked", job.State, job.Error)
	}
	return *job.Approval
}

func TestTheLogTheListAndASearchTellWhatAJobDid(t *testing.T) {
	t.Parallel()
	for _, p := range scripted.Providers() {
		t.Run(string(p), func(t *testing.T) {
			t.Parallel()
			s := suite.Start(t, suite.Options{Providers: []scripted.Provider{p}, Config: fmt.Sprintf("[profiles.%s]\napprovals = \"ask\"", p)})
			project := newProject(t, s)
			long := "rm -rf none; printf 'ripe %s\\n\\033[2J' medlar; exit 3 # " + strings.Repeat("long ", 100) + "tail"
			script := s.Model.ScriptFunc(func(request *scripted.Request) scripted.Reply {
				switch {
				case request.Contains("quince"):
					return scripted.Text("Planted a damson.")
				case request.Contains("walnut"):
					return scripted.WriteFile("notes", "a\nb\nquince\n")
				case request.Contains("ripe medlar"): // Codex has called the model before it has the message
					return scripted.Text("Waiting.")
				}
				return scripted.Shell(long)
			})
			id := s.Run(t, "job", "submit", "--name", "plant", "--workspace", project, "--worktree", "--check", "echo checked $((6*7))", "Plant pears "+script.Marker)
			approval := awaitApproval(t, s, id)
			s.Run(t, "job", "send", "--now", id, "Mind the walnut")
			s.Run(t, "job", "send", id, "Then water them")
			s.Run(t, "job", "approve", id, "--request", approval.ID)
			s.Run(t, "job", "wait", id)

			log := s.Run(t, "job", "log", "plant")
			wantMatch(t, log, `prompt +Plant pears`, `runs +[^\n]*long tail`, `asks `, `steer +Mind the walnut`, `follow-up +Then water them`, `approved +by owner`,
				`\| ripe medlar\n +\| \\x1b\[2J`, `exit 3 `, `edits +notes\n`, `says +Planted a damson`, `checks +echo checked`, `\| checked 42\n\S+ +passed`, `succeeded`)
			if strings.Contains(log, "quince") || strings.Contains(log, "answer ") {
				t.Errorf("the log has an edit's text, or the answer twice:\n%s", log)
			}
			wantMatch(t, s.Run(t, "job", "log", "--full", id), `edits +notes\n`, `\| \+?quince`)

			other := s.Run(t, "job", "submit", "--execution", "host", "Plant nothing")
			for _, text := range []string{"plant PEARS", "ripe medlar", "quince", "a damson", "walnut", "water them", "checked 42"} {
				if list := s.Run(t, "job", "list", "--text", text); !strings.Contains(list, id) || strings.Contains(list, other) {
					t.Errorf("%q finds:\n%s", text, list)
				}
			}
			// The older filter keeps to IDs, names and the beginnings of prompts.
			if found, err := client.Collect(s.Client.Jobs(t.Context(), api.JobFilter{Search: "damson"})); err != nil || len(found) > 0 {
				t.Errorf("search finds %v (%v)", found, err)
			}
			stranger := s.Token(t, api.ScopeJobsRead)
			assert.Mentions(t, s.Do(t, http.MethodGet, "/v1/bridge/jobs?text=damson", stranger, nil).Body, `"data":[]`)
			s.Do(t, http.MethodGet, "/v1/bridge/jobs/"+id+"/log", stranger, nil).WantError(t, api.CodeNotFound)

			wantMatch(t, s.Run(t, "job", "list"), id+` +plant +succeeded +\w+ +\w+ +orchard +\+3/-0 +passed +no +local +Plant pears`)
			if _, err := os.Stat(filepath.Join(s.Run(t, "job", "path", "plant"), "notes")); err != nil {
				t.Error(err)
			}
			s.Run(t, "job", "land", "plant")
			wantMatch(t, s.Run(t, "job", "list"), `orchard +\+3/-0 +passed +yes `)
			wantMatch(t, s.Run(t, "job", "log", id), `queued to land on main`, `landed on main as \w{12}`)
			assert.Mentions(t, s.Refused(t, "job", "path", other), "has no workspace")
		})
	}
}

func TestANameThatIsUsedTwiceStandsForTheNewest(t *testing.T) {
	t.Parallel()
	s := suite.Start(t, suite.Options{Providers: []scripted.Provider{scripted.Codex}, Model: scripted.Options{Default: scripted.Obey}})
	project := newProject(t, s)
	write := func(file string) string {
		return s.Run(t, "job", "submit", "--name", "notes", "--workspace", project, "--worktree", "--wait", "!shell echo text > "+file)
	}
	var ids []string
	for _, file := range []string{"first", "second"} {
		ids = append(ids, write(file))
		assert.Mentions(t, s.Shell(t, project, "firefly job diff notes && firefly job merge notes && cat "+file), "b/"+file, "merged")
	}
	assert.Mentions(t, s.Refused(t, "job", "clean", "notes"), "several jobs that clean would act on", ids[0], ids[1])
	s.Run(t, "job", "clean", ids[0])
	s.Run(t, "job", "clean", "notes")
	assert.Mentions(t, s.Refused(t, "job", "path", "notes"), ids[1], "cleaned")

	older, newer := write("third"), write("fourth")
	for _, verb := range []string{"merge", "land"} {
		assert.Mentions(t, s.Refused(t, "job", verb, "notes"), verb+" would act on", older, newer)
	}
	// With the newest merged, the name must not slip to the older job, which diff has not shown.
	s.Run(t, "job", "merge", newer)
	assert.Mentions(t, s.Run(t, "job", "merge", "notes"), "already has everything")

	s.Run(t, "scheduler", "pause")
	saveTemplate(t, s, "one", "[[steps]]\nid = \"only\"\nprompt = \"Go\"\n")
	for noun, start := range map[string][]string{"job": {"submit", "Go"}, "workflow": {"start", "one"}} {
		args := []string{noun, start[0], "--scratch", "--name", "twice", start[1]}
		older, newer := s.Run(t, args...), s.Run(t, args...)
		assert.Mentions(t, s.Run(t, noun, "show", "twice"), newer)
		assert.Mentions(t, s.Refused(t, noun, "cancel", "twice"), "cancel would act on", older, newer)
		s.Run(t, noun, "cancel", older)
		assert.Mentions(t, s.Run(t, noun, "cancel", "twice"), newer)
	}
}
