package project

import (
	"fmt"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/assert"
)

func TestFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	want := Settings{Setup: api.Program("npm", "ci"), Check: api.Shell("npm test"), Repairs: DefaultRepairs, Protect: []string{"test/"}}
	for _, text := range []string{
		"setup = ['npm', 'ci']\ncheck = 'npm test'\nprotect = ['test/']\n",
		"setup = [\"npm\", \"ci\",]\r\n\r\n  check=\"npm test\"  \r\nprotect = ['test/']",
	} {
		got, err := Parse(api.ProjectFile, text)
		assert.NoError(t, err)
		if diff := cmp.Diff(want, got, cmp.AllowUnexported(api.Command{})); diff != "" {
			t.Errorf("%q (-want +got):\n%s", text, diff)
		}
	}
}

func TestBadFileNamesItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"\nchek = 'make'":         ":2: chek",
		"check = ' '":             ":1: check: the command is empty",
		"check = []":              ":1: check: the command is empty",
		"check = 'npm\u00a0test'": ":1: check: the command has the space U+00A0",
		"check = 'grep \u00a0 x'\nsetup = '\u3000npm ci'": ":2: setup: the command has the space U+3000",
		"check = 'grep \u00a0 x'\nrepairs = 101":          ":2: repairs",
		"check = 3":                                       ":1: check: a command is text",
		"check = 'make'\nrepairs = -1":                    ":2: repairs: must be from 0 to 100",
		"protect = ['tests/']":                            ":1: protect: is enforced by the check",
		"check = 'make'\nprotect = ['../x']":              `:2: protect: "../x" is not a pattern`,
		"check = 'make'\nprotect = ['!x']":                `:2: protect: "!x" is not a pattern`,
		"check = 'make'\nprotect = ['[']":                 `:2: protect: "[" is not a pattern`,
		"check = 'make'\nprotect = ['']":                  `:2: protect: "" is not a pattern`,
	} {
		_, err := Parse(api.ProjectFile, text)
		assert.Mentions(t, fmt.Sprint(err), api.ProjectFile+want)
	}
}

func TestPatternsMatchAsInGitignore(t *testing.T) {
	for _, c := range []struct {
		pattern, file string
		want          bool
	}{
		{"*_test.go", "a_test.go", true},
		{"*_test.go", "pkg/deep/a_test.go", true},
		{"*_test.go", "a.go", false},
		{"tests/", "tests/unit/a.py", true},
		{" tests ", "lib/tests/a.py", true},
		{"tests/", "tests.py", false},
		{"/Makefile", "Makefile", true},
		{"/Makefile", "lib/Makefile", false},
		{"./ci/run", "ci/run", true},
		{"src/**/*.snap", "src/a/b/c.snap", true},
		{"src/*.snap", "src/a/c.snap", false},
	} {
		if got := Protects([]string{c.pattern}, c.file); got != c.want {
			t.Errorf("%q on %s gives %t", c.pattern, c.file, got)
		}
	}
}

func TestDraftFitsWhatItFinds(t *testing.T) {
	const manifest = "\ufeff" + `{"scripts": {"test": "node --test"}}`
	for _, c := range []struct {
		files map[string]string
		check string
	}{
		{map[string]string{"go.mod": "", "Makefile": "test:\n"}, "go test ./..."},
		{map[string]string{"package.json": manifest}, "npm test"},
		{map[string]string{"package.json": manifest, "pnpm-lock.yaml": ""}, "pnpm test"},
		{map[string]string{"package.json": manifest, "go.mod": ""}, "go test ./... && npm test"},
		{map[string]string{"Cargo.toml": ""}, "cargo test --offline"},
		{map[string]string{"pyproject.toml": "[project]\r\n"}, ".venv/bin/python -m pytest"},
		{map[string]string{"Makefile": "test := 1\r\ncheck:\r\n\ttrue\r\n"}, "make check"},
		{map[string]string{"package.json": `{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}`}, ""},
	} {
		top := fstest.MapFS{}
		for name, text := range c.files {
			top[name] = &fstest.MapFile{Data: []byte(text)}
		}
		text, err := Draft(top)
		if (err != nil) != (c.check == "") {
			t.Errorf("%v gives the error %v", c.files, err)
		}
		settings, err := Parse(api.ProjectFile, text)
		if assert.NoError(t, err); settings.Check.String() != c.check {
			t.Errorf("%v gives:\n%s", c.files, text)
		}
	}
}
