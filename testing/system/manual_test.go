//go:build system

package system

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/manual"
	"github.com/firefly-bridge/firefly/testing/realcli"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

func TestREADME(t *testing.T) {
	follow(t, "README.md", scripted.Claude, func(r *reader) {
		if r.upgrades {
			r.next() // `make run` does not use the package
		} else {
			r.tryMakeRun()
		}
		r.install()
		r.run(`"Hello."`)

		r.run()
		r.expectMerged("INSTALL.md")
		r.expectMerged("USAGE.md")
	})
}

func TestQuickStart(t *testing.T) {
	follow(t, "docs/quick-start.md", scripted.Codex, func(r *reader) {
		r.install()
		r.run("Hello.\n", `"content":"Hello."`)

		r.run()
		r.run("+Written by a job.")
		r.expectMerged("greet.sh")
		if left := r.dev("git -C ~/playground branch --list 'firefly/*'"); left != "" {
			r.t.Errorf("clean left %s", left)
		}
		r.run("\nNo defects.")

		r.run()
		r.awaitConversation()
		r.run(question, opinion)
		r.awaitAgent("author", "stopped stopped")
		r.awaitAgent("reviewer", "stopped stopped")
		r.expectConsole(r.run(defaultURL, "open the link yourself"), "greet")
	})
}

// reader is a user who has one CLI, and types a page's shell blocks in order.
type reader struct {
	*guest
	cli scripted.Provider
	// asShown says that the page's output is that of this CLI.
	asShown bool
	// upgrades says that the first release is running when the reader installs the package.
	upgrades bool
	blocks   []manual.Example
}

// follow reads a page that names one CLI: as it stands, and as a user of the other CLI is told to.
// Each reads it once on a new machine, and once on a machine that has the first release.
func follow(t *testing.T, path string, named scripted.Provider, body func(*reader)) {
	for _, cli := range scripted.Providers() {
		for machine, upgrades := range map[string]bool{"new": false, "upgraded": true} {
			t.Run(string(cli)+"-"+machine, func(t *testing.T) {
				inGuest(t, func(g *guest) {
					page := manual.Read(t, path)
					page.Text = strings.ReplaceAll(page.Text, string(named), string(cli))
					r := &reader{guest: g, cli: cli, asShown: cli == named, upgrades: upgrades, blocks: page.Examples()}
					r.setUp()
					body(r)
					if len(r.blocks) > 0 {
						t.Errorf("these blocks of %s were not run: %q", path, r.blocks)
					}
				})
			})
		}
	}
}

// setUp gives the reader sudo, a git identity, their CLI and a checkout.
func (r *reader) setUp() {
	model, err := scripted.Start(scripted.Options{Default: oblige})
	assert.NoError(r.t, err)
	r.t.Cleanup(func() { _ = model.Close() })
	r.root("rm -r " + home + "/{.local/bin,.codex,.claude,.claude.json}")
	assert.NoError(r.t, (&realcli.Home{Dir: home, ModelURL: model.URL()}).Add(r.t.Context(), r.cli))
	r.root("chown -R dev: " + home + "; echo 'dev ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/dev")

	// The guest has no Go. CI itself runs `make test`, and `make deb` has made dist/.
	assert.NoError(r.t, realcli.WriteExecutable("/usr/local/bin/make", `#!/bin/sh
case $* in
test | deb) ;;
*) exec /usr/bin/make GO=true "$@" ;;
esac
`))
	r.dev(`git -C ~ config --global user.name Reader; git -C ~ config --global user.email reader@example.org
		mkdir -p ~/firefly/{.cache,dist}
		cp -r Makefile .gitignore bin ~/firefly; cp .cache/system/demo ~/firefly/.cache; cp dist/*.deb ~/firefly/dist
		cd ~/firefly; git init -q; git add -A; git commit -qm Checkout; pwd >~/.directory`)
}

// next takes the next block, as a script that goes on in the directory where the last one ended.
func (r *reader) next() manual.Example {
	r.t.Helper()
	if len(r.blocks) == 0 {
		r.t.Fatal("the page has no further shell block")
	}
	block := r.blocks[0]
	r.blocks = r.blocks[1:]
	// A failure before "&&" does not stop a shell, so such a line's status is looked at.
	script := regexp.MustCompile(`(?m)^.*&&.*[^\\\n]\n`).ReplaceAllString(block.Script, "$0(exit $$?)\n")
	block.Script = `. ~/.profile; cd "$(<~/.directory)"` + "\n" + script + "pwd >~/.directory"
	return block
}

// run types the next block, which must succeed and print each of the texts.
func (r *reader) run(printed ...string) string {
	r.t.Helper()
	block := r.next()
	stdout, stderr := shell(r.t, "", block.Script, "as-dev")
	if r.asShown {
		block.Check(r.t, stdout+"\n"+stderr)
	}
	assert.Mentions(r.t, stdout+stderr, printed...)
	return stdout
}

// tryMakeRun runs the block of `make run` on the reader's CLI, and then with none signed in.
func (r *reader) tryMakeRun() {
	assert.NoError(r.t, os.WriteFile(home+"/run.sh", []byte(r.next().Script), 0o644))
	try := func(answer string) {
		r.dev(`FIREFLY_TEST_CACHE=` + realcli.Quote(os.Getenv("FIREFLY_TEST_CACHE")) + ` tmux -L desk new -d 'bash -e ~/run.sh &>~/run.log'
			until grep -qs ^Ctrl-C ~/run.log; do tmux -L desk has || { cat ~/run.log; exit 1; }; sleep 0.1; done`)
		assert.Mentions(r.t, r.dev("grep ^curl ~/run.log | sh"), answer)
		r.dev("tmux -L desk send-keys C-c; rm ~/run.log")
		suite.Eventually(r.t, "Ctrl-C to stop it", func() bool { return r.processes("tmux") == "" })
		r.expectNothingLeft()
	}
	try("Hello.")
	login := (&realcli.Home{Dir: home}).LoginFile(r.cli)
	r.dev("mv " + login + " ~/login")
	try(scripted.DefaultText)
	r.dev("mv ~/login " + login + "; rm -r ~/.local/state/firefly")
}

func (r *reader) install() {
	r.t.Helper()
	if r.upgrades {
		r.useFirstRelease()
	}
	r.run(string(r.cli)+" chat", `add({"a":19,"b":23})`, `{"sum":42}`)
	r.expectPackagedPrograms()
	if r.upgrades {
		r.expectEarlierWork()
	}
}

// useFirstRelease leaves that release running, with a token and an unmerged job.
func (r *reader) useFirstRelease() {
	r.root("apt install -y ./.cache/system/first-release/firefly_*.deb")
	r.dev(`cd ~/firefly; systemctl --user start firefly; firefly env >~/old.env
		firefly job submit --name earlier --worktree --wait "Write EARLIER.md"`)
}

func (r *reader) expectEarlierWork() {
	r.dev(`. ~/old.env; curl -fsS "$OPENAI_BASE_URL/models" -H "Authorization: Bearer $OPENAI_API_KEY"
		cd ~/firefly; firefly job merge earlier; firefly job clean earlier`)
	r.expectMerged("EARLIER.md")
}

func (r *reader) expectMerged(file string) {
	r.t.Helper()
	assert.Mentions(r.t, r.dev(`cd "$(<~/.directory)"; git diff --quiet; git show HEAD:`+file), "Written by a job.")
}

// awaitConversation attaches to both agents, and trusts the folder where Claude Code asks.
func (r *reader) awaitConversation() {
	r.t.Helper()
	for _, agent := range []string{"reviewer", "author"} {
		r.dev("tmux -L desk new -d -x 120 -y 40 -s " + agent + " firefly agent attach " + agent)
		press := func(key string) { r.dev("tmux -L desk send-keys -t " + agent + " " + key + "; sleep 1") }
		suite.Eventually(r.t, agent+" to show its prompt", func() bool {
			switch shown := r.dev("tmux -L desk capture-pane -p -t " + agent); {
			case strings.Contains(shown, "❯ No, exit"):
				press("Down")
			case strings.Contains(shown, "❯ Yes, I trust"):
				press("Enter")
			default:
				return r.dev("firefly agent show --json "+agent+" | jq -r .direct.state") == string(api.DirectReady)
			}
			return false
		})
	}
	suite.Eventually(r.t, "each agent to get the other's message", func() bool {
		return r.dev(`firefly bus messages --run pair --json | jq -c '[.data[] | .sender_name, .deliveries[].state]'`) ==
			`["author","included","reviewer","included"]`
	})
}

// expectConsole does what a browser does with the link in the text, and finds a job there.
func (r *reader) expectConsole(text, job string) {
	r.t.Helper()
	link := regexp.MustCompile(`(?m)^(http\S+)/#/sign-in/(\S+)$`).FindStringSubmatch(text)
	if link == nil {
		r.t.Fatalf("no link to the console in:\n%s", text)
	}
	assert.Mentions(r.t, r.dev(fmt.Sprintf(`url=%s
		files=$(curl -fsS $url/ | grep -oP '(src|href)="/?\K[^"]+\.(js|css)')
		for file in $files; do curl -fsS -o /dev/null -w '%%{content_type}\n' $url/$file; done
		token=$(curl -fsS $url/console/sign-in -d %s | jq -r .secret)
		curl -fsS $url/v1/bridge/jobs -H "Authorization: Bearer $token"`, link[1], link[2])),
		"javascript", "text/css", fmt.Sprintf(`"name":%q`, job))
}

// What the two agents say to each other.
const (
	question = "What do you think of it?"
	opinion  = "It reads well."
)

var (
	inboxTool = regexp.MustCompile(`/[\w/.-]+/firefly-agent-tool`)
	fileToAdd = regexp.MustCompile(`^Write ([\w.]+)`)
)

// oblige is a model that does what the pages' prompts ask for, since they hold no marker.
func oblige(request *scripted.Request) scripted.Reply {
	asked := request.Last().Text
	send := func(recipient, text string) scripted.Reply {
		return scripted.Shell(fmt.Sprintf(`echo '{"text":%q}' | %s send --recipient %s --delivery direct`, text, inboxTool.Find(request.Body), recipient))
	}
	switch file := fileToAdd.FindStringSubmatch(asked); {
	case strings.Contains(asked, "Receipt: "):
		return scripted.Text(asked)
	case request.Last().Role == scripted.Returned:
		return scripted.Text("Done.")
	case strings.Contains(asked, "the function add"):
		return scripted.Call("add", `{"a":19,"b":23}`)
	case strings.Contains(asked, "19 + 23"):
		return scripted.JSON(`{"sum":42}`)
	case len(request.Tools) == 0 || request.Schema != nil: // a completion, or a session's title
		return scripted.Text("Hello.")
	case strings.Contains(asked, "ready.txt"):
		return scripted.WriteFile("ready.txt", "ready\n")
	case file != nil:
		return scripted.WriteFile(file[1], "Written by a job.\n")
	case strings.HasPrefix(asked, "Ask reviewer"):
		return send("reviewer", question)
	case strings.Contains(asked, question):
		return send("author", opinion)
	default:
		return scripted.Text("No defects.")
	}
}
