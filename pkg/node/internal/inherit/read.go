package inherit

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
	"unicode/utf8"

	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

const (
	// maxProjectBytes bounds what is stored of a project, and maxUserBytes what is read from one source of the user's.
	maxProjectBytes = 16 << 20
	maxUserBytes    = 128 << 20
	maxEntries      = 4000
	// maxDepth ends a loop of links.
	maxDepth = 12
)

// ReadProject returns the files with which a checkout sets up some CLIs, in order of path. A link that leaves the checkout is not followed.
func ReadProject(checkout string, layouts ...Layout) []nodeproto.AgentFile {
	return readProject(checkout, func(source) bool { return true }, layouts...)
}

func readProject(checkout string, wanted func(source) bool, layouts ...Layout) []nodeproto.AgentFile {
	root, err := os.OpenRoot(checkout)
	if err != nil {
		return nil
	}
	defer root.Close()
	var sources []source
	for _, layout := range layouts {
		sources = append(sources, layout.project...)
	}
	r := newReader(root.FS(), maxProjectBytes)
	r.checkout = checkout
	// Skills come last, so that large ones cannot crowd out a rule or a hook.
	for _, skills := range []bool{false, true} {
		for _, s := range sources {
			if wanted(s) && (s.form == skillsFolder) == skills {
				r.read(s)
			}
		}
	}
	slices.SortFunc(r.files, func(a, b nodeproto.AgentFile) int { return cmp.Compare(a.Path, b.Path) })
	return r.files
}

// reader collects files up to a total size.
type reader struct {
	tree fs.FS
	// checkout is set for a project, whose scripts are read too.
	checkout string
	room     int64
	seen     map[string]bool
	files    []nodeproto.AgentFile
}

func newReader(tree fs.FS, room int64) *reader {
	return &reader{tree: tree, room: room, seen: map[string]bool{}}
}

func (r *reader) read(s source) { r.walk(s, s.path, 0) }

func (r *reader) walk(s source, name string, depth int) {
	if r.seen[name] {
		return
	}
	r.seen[name] = true
	info, err := fs.Stat(r.tree, name)
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
	case err != nil:
		r.fail(name, err)
	case info.IsDir() && s.form != settingsFile:
		r.walkFolder(s, name, depth)
	case s.form == rulesFolder && (depth != 1 || path.Ext(name) != ".rules"), s.form == commandsFolder && path.Ext(name) != ".md":
	case !info.Mode().IsRegular():
		r.fail(name, errors.New("it is no regular file"))
	case info.Size() > r.room:
		r.fail(name, errors.New("the files are too large in all"))
	default:
		r.readFile(s, name, info)
	}
}

func (r *reader) walkFolder(s source, name string, depth int) {
	entries, err := fs.ReadDir(r.tree, name)
	if err == nil && (depth > maxDepth || len(r.seen)+len(entries) > maxEntries) {
		err = errors.New("there are too many files or folders")
	}
	if err != nil {
		r.fail(name, err)
		return
	}
	for _, entry := range entries {
		// Tools write these by themselves, which would end the trust.
		if utf8.ValidString(entry.Name()) && !slices.Contains([]string{".git", "__pycache__", ".DS_Store"}, entry.Name()) {
			r.walk(s, path.Join(name, entry.Name()), depth+1)
		}
	}
}

func (r *reader) fail(name string, err error) {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	r.files = append(r.files, nodeproto.AgentFile{Path: name, Problem: fmt.Sprintf("cannot be read (%v)", err)})
}

func (r *reader) readFile(s source, name string, info fs.FileInfo) {
	opened, err := r.tree.Open(name)
	if err != nil {
		r.fail(name, err)
		return
	}
	defer opened.Close()
	data, err := io.ReadAll(io.LimitReader(opened, r.room))
	if err != nil {
		r.fail(name, err)
		return
	}
	r.room -= int64(len(data))
	switch file := (nodeproto.AgentFile{Path: name, Data: data, Executable: info.Mode()&0o100 != 0}); s.form {
	case settingsFile:
		r.addSettings(s, file)
	case rulesFolder:
		r.files = append(r.files, describeRules(file))
	default:
		r.files = append(r.files, file)
	}
}

// addSettings keeps only what a job can inherit, so that no key or secret beside that is stored.
func (r *reader) addSettings(s source, file nodeproto.AgentFile) {
	read, problem := parseSettings(file.Path, file.Data)
	if problem != "" {
		r.files = append(r.files, nodeproto.AgentFile{Path: file.Path, Problem: problem})
		return
	}
	if read = read.only(s.parts); r.checkout != "" {
		read.Projects, read.HookStates, read.Skills = nil, nil, skillSettings{}
		pinner{r.checkout, func(script string) string {
			r.walk(scriptsIn(script), script, maxDepth+1)
			return ""
		}}.settings(read)
	}
	if data := jsonEntry(read).Data; string(data) != "{}" {
		r.files = append(r.files, nodeproto.AgentFile{Path: file.Path, Data: data, Gives: read.describe()})
	}
}

// describeRules also mends a file that Codex would refuse for its byte order mark.
func describeRules(file nodeproto.AgentFile) nodeproto.AgentFile {
	file.Data, file.Executable = []byte(plainText(file.Data)), false
	for line := range strings.Lines(string(file.Data)) {
		if line = strings.TrimRight(line, " \t\n"); line != "" && !strings.HasPrefix(strings.TrimSpace(line), "#") {
			file.Gives = append(file.Gives, line)
		}
	}
	return file
}
