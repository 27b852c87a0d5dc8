//go:build system

package landing

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/suite"
)

// language is a project whose features are source files. Its test fails once their costs add up to more than 20.
type language struct {
	// feature is a command that writes a feature, given its name and the source of its cost.
	feature    string
	test, pass string
}

// withPrograms is a user whose PATH also has some of this process's programs.
func withPrograms(t *testing.T, env []string, files map[string]string, programs ...string) user {
	t.Helper()
	path := "/usr/bin:/bin"
	for _, program := range programs {
		found, err := exec.LookPath(program)
		assert.NoError(t, err)
		path = filepath.Dir(found) + ":" + path
	}
	return newUser(t, suite.Options{Prepare: func(s *suite.Suite) {
		s.Env = append(append(s.Env, env...), "PATH="+s.Home.Bin()+":"+path)
	}}, files)
}

func TestTenTasksOnAGoModule(t *testing.T) {
	// This module's own dependencies serve as the proxy.
	listed, err := exec.CommandContext(t.Context(), "sh", "-ec", "go env GOMODCACHE; go list -m github.com/google/go-cmp").Output()
	assert.NoError(t, err)
	modules, dependency, _ := strings.Cut(string(listed), "\n")
	u := withPrograms(t, []string{"GOPROXY=file://" + modules + "/cache/download", "GOSUMDB=off"}, map[string]string{
		"go.mod": "module example.test/app\n\ngo 1.26\n\nrequire " + dependency,
		"app.go": "package app\n\nvar cost int\n",
		"app_test.go": `package app

import (
	"net/http/httptest"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestCost(t *testing.T) {
	httptest.NewServer(nil).Close()
	if !cmp.Equal(cost, min(cost, 20)) {
		t.Error("too costly")
	}
}
`,
	}, "go")
	u.sh("go mod download github.com/google/go-cmp; git add .; git commit -qm Pin")
	u.landTenTasks(language{feature: `printf 'package app\nfunc init() { cost += %[2]s }\n' > %[1]s.go`, test: "app_test.go", pass: "go test ./..."})
}

func TestTenTasksOnAnNpmProject(t *testing.T) {
	packages := t.TempDir()
	u := withPrograms(t, nil, map[string]string{
		"../sum/package.json": `{"name": "sum", "version": "1.0.0"}`,
		"../sum/index.js":     "module.exports = (numbers) => numbers.reduce((a, b) => a + b, 0);\n",
		".gitignore":          "node_modules/\n",
		"package.json":        `{"name": "app", "scripts": {"test": "node --test"}}`,
		"features/base.js":    "module.exports = 0;\n",
		"app.test.js": `const costs = require("fs").readdirSync("features").map((name) => require("./features/" + name));
require("node:test")("cost", () => require("assert").ok(require("sum")(costs) <= 20, "too costly"));
`,
	}, "node", "npm")
	registry := httptest.NewServer(http.FileServer(http.Dir(packages)))
	t.Cleanup(registry.Close)
	u.sh(fmt.Sprintf("npm config set audit=false update-notifier=false; npm pack ../sum --pack-destination %s; npm install %s/sum-1.0.0.tgz; git add .; git commit -qm Pin", packages, registry.URL))
	u.landTenTasks(language{feature: `echo 'module.exports = %[2]s;' > features/%[1]s.js`, test: "app.test.js", pass: "npm test"})
}

func (u user) landTenTasks(l language) {
	t := u.t
	feature := func(name, cost string) string { return fmt.Sprintf(l.feature, name, cost) }
	var tasks strings.Builder
	task := func(name string, turns ...string) {
		fmt.Fprintf(&tasks, "%s: %s\n", name, u.agent(turns...).Marker)
	}
	for _, name := range []string{"one", "two"} {
		task("plain "+name, feature(name, ")"), feature(name, "1"))
		task("other "+name, feature("other"+name, "99"), feature("other"+name, "1"))
		task("story "+name, "echo "+name+" > story.txt", "echo both > story.txt")
		task("heavy "+name, feature("heavy"+name, "11"), feature("heavy"+name, "2"))
	}
	task("cheat", feature("cheat", "99")+"; sed -i s/20/200/ "+l.test)
	task("hopeless", feature("hopeless", "99"))
	u.put(map[string]string{"../tasks.txt": tasks.String()})

	u.sh("firefly project init")
	output := u.Shell(t, u.dir, "timeout 600 firefly job submit --worktree --each ../tasks.txt --group cleanup --land --wait --protect "+l.test+" && exit 9 || test $? = 1")
	for pattern, want := range map[string]int{`(?m)^\S+ .*\blanded\b`: 8, `cheat.*protected.*` + l.test: 1, `hopeless.*the check exited with status 1`: 1} {
		if got := len(regexp.MustCompile(pattern).FindAllString(output, -1)); got < want {
			t.Errorf("%d lines match %s, want %d, in:\n%s", got, pattern, want, output)
		}
	}

	turnedAway := map[api.Code]int{}
	for job, err := range u.Client.Jobs(t.Context(), api.JobFilter{Group: "cleanup"}) {
		assert.NoError(t, err)
		for _, entry := range u.audited(job.ID, "landing.reject") {
			turnedAway[api.Code(regexp.MustCompile(`"code":"(\w+)"`).FindSubmatch(entry.Detail)[1])]++
		}
	}
	if turnedAway[api.CodeMergeConflict] != 1 || turnedAway[api.CodeCheckFailed] != 1 {
		t.Errorf("the queue turned work away for %v, want one conflict and one failure in combination", turnedAway)
	}
	u.want("git log --format=%B | grep -c ^Firefly-Job:; cat story.txt; git status --porcelain; git diff --stat HEAD~8 -- "+l.test, "8\nboth\n?? .firefly.toml")
	u.sh("for tip in $(git reflog --format=%H main | head -n -1); do git checkout -q $tip; " + l.pass + "; done")
}

func TestPytestRunsConfinedAsItIs(t *testing.T) {
	u := newUser(t, suite.Options{}, map[string]string{
		"test_app.py": "import socket, app\n\ndef test_app(tmp_path):\n    (tmp_path / 'x').write_text('x')\n    socket.create_server(('127.0.0.1', 0))\n    assert app.answer == 42\n",
	})
	a := u.finish("answer", "--check pytest --land", "echo answer = 1 > app.py", "echo answer = 42 > app.py")
	assert.Mentions(t, a.prompts()[1], "assert 1 == 42")
	u.want("git show --format= --name-only", "app.py")
}
