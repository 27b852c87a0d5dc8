package e2e

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/manual"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

// shop is the project of the manual's examples.
const shop = `git config --global user.name Reader; git config --global user.email reader@example.org
	git init -q -b main shop; cd shop; mkdir src tests
	for name in cart coupon invoice order payment refund shipping stock tax; do echo "$name() { :; }" >src/$name.sh; done
	echo 'total() { echo $(($1 * $2)); }' >src/total.sh
	echo '. src/total.sh; test "$(total 2 3)" = 6' >tests/total.sh
	printf 'test:\n\tsh tests/total.sh\n' >Makefile
	git add -A; git commit -qm Begin`

// recipe is a user who follows one recipe of the manual, in a checkout of [shop].
type recipe struct {
	*suite.Suite
	t    *testing.T
	page manual.Page
	dir  string
	// next holds the examples that have yet to be run.
	next []manual.Example
}

func startRecipe(t *testing.T, heading string, opts suite.Options) *recipe {
	t.Helper()
	t.Parallel()
	opts.Model.Default = shopModel
	r := &recipe{Suite: suite.Start(t, opts), t: t, page: manual.Read(t, "../../docs/recipes.md").Section(t, heading)}
	r.dir, r.next = filepath.Join(r.Home.Dir, "shop"), r.page.Examples()
	r.Shell(t, r.Home.Dir, shop)
	t.Cleanup(func() {
		if len(r.next) > 0 && !t.Failed() {
			t.Errorf("these examples were not run: %q", r.next)
		}
	})
	return r
}

// follow runs the next example with the given variables, and compares its output with the page.
func (r *recipe) follow(variables ...string) string {
	r.t.Helper()
	example := r.next[0]
	r.next = r.next[1:]
	script := strings.NewReplacer("127.0.0.1:8766", r.Addr, "/srv/shop", r.dir).Replace(example.Script)
	for _, variable := range variables {
		script = "export " + variable + "\n" + script
	}
	printed := r.shell(script)
	example.Check(r.t, printed)
	return printed
}

func (r *recipe) shell(script string) string {
	r.t.Helper()
	return r.Shell(r.t, r.dir, script)
}

// wantLanded requires a clean checkout whose tests pass, with so many commits from Firefly.
func (r *recipe) wantLanded(commits int) {
	r.t.Helper()
	log := r.shell("make -s test; git diff --quiet HEAD; git log")
	if got := strings.Count(log, "    Firefly-"); got != commits {
		r.t.Errorf("%d commits landed, want %d:\n%s", got, commits, log)
	}
}

func only(p scripted.Provider) suite.Options { return suite.Options{Providers: []scripted.Provider{p}} }

func TestRecipeFixUntilGreen(t *testing.T) {
	r := startRecipe(t, "Fix until green", only(scripted.Claude))
	r.shell(`echo '. src/price.sh; test "$(price apple)" = 3' >tests/total.sh; git commit -qam "Test the price"`)
	r.follow()
	r.wantLanded(1)
}

func TestRecipeBestOfThree(t *testing.T) {
	r := startRecipe(t, "Best of three", suite.Options{})
	r.follow()
	r.wantLanded(1)
	assert.Mentions(t, r.shell("cat src/discount.sh"), "# codex")
}

func TestRecipeNightlyJob(t *testing.T) {
	r := startRecipe(t, "A nightly job", only(scripted.Claude))
	r.follow()
	r.wantLanded(1)
}

func TestRecipeReviewEachCommit(t *testing.T) {
	r := startRecipe(t, "Review each commit", only(scripted.Codex))
	r.follow()
	r.shell("echo '# Rounded down.' >>src/total.sh")
	r.follow()
}

func TestRecipeCI(t *testing.T) {
	r := startRecipe(t, "Use from CI", only(scripted.Claude))
	token := regexp.MustCompile(`(?m)^\S+$`).FindString(r.follow())
	r.next = append(r.next, manual.Example{Script: r.next[0].Script}) // CI repeats the step
	for range 2 {
		r.follow("FIREFLY_TOKEN="+token, "CI_PIPELINE_ID=41")
	}
	if jobs := r.Run(t, "job", "list"); strings.Count(jobs, "job_") != 1 {
		t.Errorf("want one job:\n%s", jobs)
	}
}

func TestRecipeNotifications(t *testing.T) {
	bus, startDesktop := startSessionBus(t)
	r := startRecipe(t, "Get notified on the desktop or by webhook", suite.Options{Providers: []scripted.Provider{}, Env: []string{bus}})
	screen, signatures := startDesktop(), make(chan string, 1)
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		signatures <- request.Header.Get("Webhook-Signature")
	}))
	t.Cleanup(hook.Close)
	address := strings.NewReplacer("127.0.0.1:9000", hook.Listener.Addr().String())
	r.WriteConfig(t, address.Replace(r.page.Blocks("toml")[0]))
	r.next[0].Output = address.Replace(r.next[0].Output)
	r.follow()
	assert.Mentions(t, <-screen.popUps+<-signatures, "Firefly can reach you here", "v1,")
}

func TestRecipeCapAnApplication(t *testing.T) {
	r := startRecipe(t, "Cap an application", only(scripted.Codex))
	assert.Mentions(t, r.follow(), "200\n200\n429\n")
	r.follow()
	assert.Mentions(t, r.Run(t, "token", "list"), "60/minute")
}

var fileToDocument = regexp.MustCompile(`about this file:\s+(\S+)\.sh`)

// shopModel does what the examples' prompts ask for, since they hold no marker.
func shopModel(request *scripted.Request) scripted.Reply {
	prompts := request.Texts(scripted.User)
	asked := prompts[len(prompts)-1]
	edit := func(file, content, answer string) scripted.Reply {
		if request.Last().Role == scripted.Returned {
			return scripted.Text(answer)
		}
		return scripted.WriteFile(file, content+"\n")
	}
	switch source := fileToDocument.FindStringSubmatch(asked); {
	case asked == "Make the tests pass":
		return edit("src/price.sh", "price() { echo 2; }", "Added the missing function.")
	case request.Contains("Make the tests pass"):
		return edit("src/price.sh", "price() { echo 3; }", "Corrected the price.")
	case source != nil:
		return edit(source[1]+".md", "# "+source[1], "Wrote the page.")
	case strings.Contains(asked, "Each attempt below"):
		return scripted.JSON(`{"choice":"3","reason":"It is the smallest change."}`)
	case strings.Contains(asked, "Add a discount"):
		return edit("src/discount.sh", "discount() { :; } # "+string(request.Provider), "Added discount.")
	case strings.Contains(asked, "CHANGELOG.md"):
		return edit("CHANGELOG.md", "- First release.", "Added the first release.")
	case strings.Contains(asked, "+# Rounded down."):
		return scripted.Text("The comment says that total rounds, but it does not.")
	default:
		return scripted.Text("Hello.")
	}
}
