package probe

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/node/internal/userenv"
)

// maxShebang is how much of a script's first line Linux reads.
const maxShebang = 256

// locate returns the profile's program, or an error that says what became of it.
func (p *Prober) locate(path userenv.Path, spec nodeproto.CLISpec) (string, error) {
	name := cmp.Or(spec.Executable, string(spec.Provider))
	if filepath.IsAbs(name) {
		return name, checkConfigured(spec)
	}
	found, former := p.search(path, name)
	if found != "" {
		return found, nil
	}
	cause := fmt.Sprintf("no program named %q is on PATH, on the login shell's PATH or in the usual folders", name)
	if former != "" {
		cause = former + " is gone, and " + cause
	}
	if spec.Provider.Describe().Custom {
		return "", errNoCommand(spec, cause)
	}
	return "", api.Errorf(api.CodeCLINotInstalled,
		"%s is not installed: %s; run `%s` or set profiles.%s.executable, then run `firefly reload`",
		spec.Provider.Title(), cause, spec.Provider.Describe().Install, spec.Profile)
}

func errNoCommand(spec nodeproto.CLISpec, cause string) error {
	return api.Errorf(api.CodeCLINotInstalled, "%s; install the agent or correct profiles.%s.command, then run `firefly reload`", cause, spec.Profile)
}

// search returns where the name is found, or else where it last was.
func (p *Prober) search(path userenv.Path, name string) (found, former string) {
	found, ok := path.Find(name)
	p.mu.Lock()
	defer p.mu.Unlock()
	if !ok {
		return "", p.lastSeen[name]
	}
	p.lastSeen[name] = found
	return found, ""
}

func checkConfigured(spec nodeproto.CLISpec) error {
	if userenv.IsProgram(spec.Executable) {
		return nil
	}
	problem := "is not an executable file"
	if _, err := os.Stat(spec.Executable); err != nil {
		problem = "does not exist"
	}
	if spec.Provider.Describe().Custom {
		return errNoCommand(spec, spec.Executable+" "+problem)
	}
	return api.Errorf(api.CodeCLINotInstalled,
		"%s is not installed: %s %s; correct profiles.%s.executable, or remove that key to have it searched for, then run `firefly reload`",
		spec.Provider.Title(), spec.Executable, problem, spec.Profile)
}

// commandLine returns what starts the executable. An npm launcher is run by the
// node that lies beside it, which is the one it was installed for, whichever
// comes first on PATH.
func commandLine(path userenv.Path, spec nodeproto.CLISpec, executable string) ([]string, error) {
	words := shebang(executable)
	if len(words) == 0 {
		return []string{executable}, nil
	}
	needed := words[0]
	if filepath.Base(needed) == "env" && len(words) == 2 && !filepath.IsAbs(words[1]) {
		needed = words[1]
		if interpreter, ok := append(userenv.Path{filepath.Dir(executable)}, path...).Find(needed); ok {
			return []string{interpreter, executable}, nil
		}
	} else if userenv.IsProgram(needed) {
		return []string{executable}, nil
	}
	return nil, api.Errorf(api.CodeCLINotInstalled,
		"%s cannot start: %s needs the program %q, which was not found; install it or add its folder to PATH in your shell's profile, then run `firefly reload`",
		spec.Provider.Title(), executable, needed)
}

// shebang returns the words after a script's "#!", and nothing for any other file.
func shebang(executable string) []string {
	file, err := os.Open(executable)
	if err != nil {
		return nil // a binary may be executable without being readable
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, maxShebang))
	line, _, _ := bytes.Cut(head, []byte("\n"))
	if rest, isScript := bytes.CutPrefix(line, []byte("#!")); isScript {
		return strings.Fields(string(rest))
	}
	return nil
}
