package inherit

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

// restriction matches a rule of Codex's that stops a command.
var restriction = regexp.MustCompile(`decision\s*=\s*["'](?:forbidden|prompt)`)

// projectTop is where the project's present files are. A mirror has none, so there only the committed ones can be seen.
func (j Job) projectTop() string {
	if j.Workspace.IsMirrored() {
		return j.Workspace.Top()
	}
	return j.Workspace.Checkout
}

// skipped says what the project has that the job does without.
func (j Job) skipped() (warnings []string) {
	ws := j.Workspace
	top, dir := cmp.Or(j.projectTop(), ws.Dir), ws.Dir
	if ws.Kind == nodeproto.Worktree {
		dir = filepath.Join(top, ws.Subfolder())
	}
	// What lies in the home folder is the user's, and no project's.
	if home, _ := filepath.EvalSymlinks(j.Env.Home()); ws.Kind == nodeproto.Private || top == home {
		return nil
	}
	for _, part := range []string{permissions, hooks} {
		warn := func(files []string, why string, args ...any) {
			if what := map[string]string{permissions: "deny rules", hooks: "hooks"}[part]; len(files) > 0 {
				warnings = append(warnings, fmt.Sprintf("the project's %s in %s are skipped", what, list(files))+fmt.Sprintf(why, args...))
			}
		}
		switch own := guardsIn(top, part, j.Layout); {
		case len(own) == 0:
			warn(guardsIn(top, part, j.Others...), ", as %s does not read them", j.CLI.Provider.Title())
		case ws.Checkout == "":
			warn(own, ", as only a git checkout can be trusted")
		case !j.wants(part):
			warn(own, "; add %q to profiles.%s.inherit, and run `%s`", part, j.CLI.Profile, j.TrustCommand)
		case len(j.Trusted) == 0:
			warn(own, ", as they are not trusted; run `%s`", j.TrustCommand)
		}
		if dir != top {
			warn(guardsIn(dir, part, j.Layout), " in %s, as only those at the top of the checkout can be trusted", dir)
		}
	}
	if changed := j.changed(); len(changed) > 0 && len(j.Trusted) > 0 {
		warnings = append(warnings, fmt.Sprintf("the job skips the changes to the project's %s since it was last trusted; review them, then run `%s`", list(changed), j.TrustCommand))
	} else if len(changed) > 0 {
		warnings = append(warnings, fmt.Sprintf("nothing is inherited from the project's %s until you run `%s`", list(changed), j.TrustCommand))
	}
	return warnings
}

// guardsIn lists the files in a folder that have deny rules, or that have hooks. One that cannot be read may have them.
func guardsIn(dir, part string, layouts ...Layout) (paths []string) {
	for _, layout := range layouts {
		for _, file := range readProject(dir, func(s source) bool { return s.guards() && slices.Contains(s.parts, part) }, layout) {
			source, _ := layout.sourceOf(file.Path)
			read := stored(file).only([]string{part})
			switch {
			case !source.guards():
			case file.Problem != "", source.form == rulesFolder && restriction.Match(file.Data), len(read.Hooks)+len(read.Permissions.Deny)+len(read.Permissions.Ask) > 0:
				paths = append(paths, file.Path)
			}
		}
	}
	return paths
}

// changed lists the files that the job would inherit from, and that are not as they were trusted.
func (j Job) changed() []string {
	if j.Workspace.Checkout == "" || len(j.Parts) == 0 {
		return nil
	}
	digests := func(files []nodeproto.AgentFile) map[string]string {
		found := map[string]string{}
		for _, file := range files {
			if source, _ := j.Layout.sourceOf(file.Path); source.form == settingsFile && file.Problem == "" {
				file.Data = jsonEntry(j.chosen(file)).Data
			}
			if j.uses(file.Path) && string(file.Data) != "{}" {
				found[file.Path] = file.Digest()
			}
		}
		return found
	}
	now, trusted := digests(ReadProject(j.projectTop(), append([]Layout{j.Layout}, j.Others...)...)), digests(j.Trusted)
	paths := slices.Collect(maps.Keys(now))
	if !j.Workspace.IsMirrored() {
		paths = slices.AppendSeq(paths, maps.Keys(trusted))
	}
	slices.Sort(paths)
	return slices.DeleteFunc(slices.Compact(paths), func(path string) bool { return now[path] == trusted[path] })
}

func list(paths []string) string {
	const most = 3
	if len(paths) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(paths[:most], ", "), len(paths)-most)
	}
	return strings.Join(paths, ", ")
}
