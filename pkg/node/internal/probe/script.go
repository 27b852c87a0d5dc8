package probe

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/node/internal/userenv"
)

// plainFlags has, for each interpreter, the words that may come before its script and take no
// value. After any other flag, such as -c or -m, the next word may be no file, so nothing is checked.
var plainFlags = func() map[string]*regexp.Regexp {
	shell := regexp.MustCompile(`^(-[eilnuvx]+|--(login|norc|noprofile|posix))$`)
	node := regexp.MustCompile(`^--(no-[a-z-]+|enable-source-maps|experimental-strip-types|(max-old-space-size|env-file|import|require)=.*)$`)
	return map[string]*regexp.Regexp{
		"sh": shell, "bash": shell, "dash": shell, "ksh": shell, "zsh": shell, "fish": shell,
		"node": node, "nodejs": node, "tsx": node,
		"bun":    regexp.MustCompile(`^(run|--bun|--smol)$`),
		"deno":   regexp.MustCompile(`^(run|-A|--allow-[a-z]+(=.*)?)$`),
		"python": regexp.MustCompile(`^-[BEIOPSbisu]+$`),
		"perl":   regexp.MustCompile(`^-[Tw]+$`),
		"ruby":   regexp.MustCompile(`^-w$`),
		"php":    regexp.MustCompile(`^-[fn]$`),
	}
}()

// checkScript refuses an interpreter whose script is missing, which would otherwise show only on the screen of a crashed agent.
func checkScript(spec nodeproto.CommandSpec, path userenv.Path) error {
	interpreter, script := scriptOf(spec.Argv)
	if script == "" || spec.Dir == "" && !filepath.IsAbs(script) {
		return nil
	}
	file := script
	if !filepath.IsAbs(file) {
		file = filepath.Join(spec.Dir, script)
	}
	// Node.js adds an extension, and a shell searches PATH.
	places := []string{file, file + ".js"}
	if !strings.Contains(script, "/") {
		for _, dir := range path {
			places = append(places, filepath.Join(dir, script))
		}
	}
	if slices.ContainsFunc(places, exists) {
		return nil
	}
	return api.Errorf(api.CodeInvalidRequest,
		"%s would run %s, which does not exist on the node; Firefly installs nothing, so put it there or correct the path", interpreter, file).WithParam("argv")
}

func exists(file string) bool {
	_, err := os.Stat(file)
	return !errors.Is(err, fs.ErrNotExist)
}

// scriptOf returns the file that a command has another program run, if that is certain.
func scriptOf(argv []string) (interpreter, script string) {
	name, args := filepath.Base(argv[0]), argv[1:]
	if name == "env" {
		for len(args) > 0 && strings.Index(args[0], "=") > 0 && args[0][0] != '-' {
			args = args[1:]
		}
		if len(args) == 0 || strings.HasPrefix(args[0], "-") {
			return "", ""
		}
		if filepath.IsAbs(args[0]) && !exists(args[0]) {
			return name, args[0]
		}
		return scriptOf(args)
	}
	flags, known := plainFlags[strings.TrimRight(name, "0123456789.")]
	if !known {
		return "", ""
	}
	for len(args) > 0 && (flags.MatchString(args[0]) || args[0] == "--") {
		args = args[1:]
	}
	if len(args) == 0 || strings.IndexAny(args[0], "-+") == 0 || strings.Contains(args[0], ":") && !filepath.IsAbs(args[0]) {
		return "", "" // a flag, or a URL
	}
	// A bare word may be one of the interpreter's own commands, or a script in package.json.
	if hasCommands := slices.Contains([]string{"node", "nodejs", "tsx", "bun", "deno"}, name); hasCommands && !strings.ContainsAny(args[0], "/.") {
		return "", ""
	}
	return name, args[0]
}
