package project

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strings"
)

// kind is how one sort of project is set up and tested.
type kind struct{ setup, check, tests string }

// Draft writes a file for the project whose top is given.
func Draft(top fs.FS) (string, error) {
	var setups, checks, tests []string
	for _, detect := range []func(folder) kind{goModule, nodePackage, rustCrate, pythonProject} {
		if found := detect(folder{top}); found.check != "" {
			setups, checks, tests = append(setups, found.setup), append(checks, found.check), append(tests, found.tests)
		}
	}
	// A Makefile's target often needs more than the language's own tool, such as the network.
	if target := makeTarget.FindStringSubmatch(folder{top}.read("GNUmakefile", "makefile", "Makefile")); len(checks) == 0 && target != nil {
		checks, tests = []string{"make " + target[1]}, []string{`"tests/"`}
	}
	if len(checks) == 0 {
		return "", errors.New("found no Go, Node, Rust, Python or Make project with tests")
	}
	var text strings.Builder
	if len(setups) > 0 {
		fmt.Fprintf(&text, "# Runs once in each new worktree, to fetch the dependencies.\nsetup = %q\n\n", strings.Join(setups, " && "))
	}
	fmt.Fprintf(&text, "# Runs after each turn of an agent, and before work lands. Exit status 0 passes.\ncheck = %q\n\n", strings.Join(checks, " && "))
	fmt.Fprintf(&text, "# How often a failure goes back to the agent.\nrepairs = %d\n\n", DefaultRepairs)
	fmt.Fprintf(&text, "# Paths that an agent may not add, change or delete.\n# protect = [%s]\n", strings.Join(tests, ", "))
	if (folder{top}).has(".gitmodules") {
		text.WriteString("\n# Check out the submodules in each new worktree.\nsubmodules = true\n")
	}
	return text.String(), nil
}

var makeTarget = regexp.MustCompile(`(?m)^(test|check)\s*:($|[^=])`)

type folder struct{ fs.FS }

func (f folder) has(name string) bool {
	_, err := fs.Stat(f, name)
	return err == nil
}

// read returns the first of the files that there is.
func (f folder) read(names ...string) string {
	for _, name := range names {
		if data, err := fs.ReadFile(f, name); err == nil {
			return strings.TrimPrefix(string(data), "\ufeff")
		}
	}
	return ""
}

func goModule(f folder) kind {
	switch {
	case f.has("go.mod"):
		return kind{"go mod download", "go test ./...", `"*_test.go"`}
	case f.has("go.work"):
		return kind{"go mod download", "go test work", `"*_test.go"`}
	}
	return kind{}
}

func nodePackage(f folder) kind {
	var manifest struct{ Scripts struct{ Test string } }
	// `npm init` writes a script that only says that there are no tests.
	if json.Unmarshal([]byte(f.read("package.json")), &manifest) != nil || manifest.Scripts.Test == "" || strings.Contains(manifest.Scripts.Test, "no test specified") {
		return kind{}
	}
	const tests = `"*.test.*", "test/"`
	switch {
	case f.has("pnpm-lock.yaml"):
		return kind{"pnpm install --frozen-lockfile", "pnpm test", tests}
	case f.has("yarn.lock"):
		return kind{"yarn install --frozen-lockfile", "yarn test", tests}
	case f.has("bun.lock"), f.has("bun.lockb"):
		return kind{"bun install --frozen-lockfile", "bun run test", tests}
	case f.has("package-lock.json"):
		return kind{"npm ci", "npm test", tests}
	}
	return kind{"npm install --no-package-lock", "npm test", tests}
}

func rustCrate(f folder) kind {
	if !f.has("Cargo.toml") {
		return kind{}
	}
	return kind{"cargo fetch", "cargo test --offline", `"tests/"`}
}

func pythonProject(f folder) kind {
	const check, tests, install = ".venv/bin/python -m pytest", `"test_*.py", "conftest.py"`, "python3 -m venv .venv && .venv/bin/pip install --quiet pytest"
	switch {
	case f.has("uv.lock"):
		return kind{"uv sync --frozen", check, tests}
	case f.has("requirements.txt"):
		return kind{install + " -r requirements.txt", check, tests}
	case f.has("setup.py"), strings.Contains(f.read("pyproject.toml"), "[project]"), strings.Contains(f.read("pyproject.toml"), "[build-system]"):
		return kind{install + " -e .", check, tests}
	case f.has("pytest.ini"), f.has("conftest.py"), strings.Contains(f.read("pyproject.toml"), "[tool.pytest"):
		return kind{install, check, tests}
	}
	return kind{}
}
