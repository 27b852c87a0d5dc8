package inherit

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/node/internal/clifiles"
)

const skillFile = "SKILL.md"

// field matches a key at the start of a line, with the lines that continue its value.
var field = regexp.MustCompile(`(?m)^([\w-]+)[ \t]*:(.*\n(?:(?:[ \t].*|- .*)?\n)*)`)

// plainFields say what a skill is and when to use it, and grant nothing.
var plainFields = []string{
	"name", "description", "when_to_use", "argument-hint", "arguments", "paths", "disable-model-invocation", "user-invocable",
	"context", "agent", "effort", "disallowed-tools",
}

// filterPrompt returns a skill or a command without the hooks and the rules that the job does not inherit.
// A project's skill never keeps its hooks, since their scripts would be run from the workspace.
func (j Job) filterPrompt(of share, data []byte, got *nodeproto.Inherited) []byte {
	text := plainText(data)
	head := clifiles.FrontMatter(text)
	kept := []byte("---\n")
	for _, match := range field.FindAllStringSubmatch(head, -1) {
		allows := match[1] == "allowed-tools" && j.wants(permissions)
		if allows || slices.Contains(plainFields, match[1]) || match[1] == "hooks" && j.wants(hooks) && of.owner == "user" {
			kept = append(kept, match[0]...)
		}
		got.Setup.SkillsAllow = got.Setup.SkillsAllow || allows
	}
	body := text[len(head):]
	// Claude Code takes the first line for a missing description, but not in a plugin, where it would hide the command.
	if fieldOf(data, "description") == "" {
		first, _, _ := strings.Cut(strings.TrimLeft(body, "# \t\n"), "\n")
		kept = fmt.Appendf(kept, "description: %.200q\n", strings.ReplaceAll(first, "---", "-"))
	}
	return append(kept, "---\n"+body...)
}

// addUserSkills copies only each skill's own text, and links to the files beside that, which may be many.
func (j Job) addUserSkills(user share, folder string, got *nodeproto.Inherited) {
	if _, err := os.Stat(folder); err == nil {
		got.Setup.Readable = append(got.Setup.Readable, folder)
	}
	for _, dir := range findSkills(folder, 2) {
		data, err := os.ReadFile(filepath.Join(dir, skillFile))
		if err != nil {
			got.Warnings = append(got.Warnings, "a skill is not inherited: "+err.Error())
			continue
		}
		copied := filepath.Join(string(skillsFolder), filepath.Base(dir))
		if _, taken := user.files[filepath.Join(copied, skillFile)]; taken || user.disables(dir, data) {
			continue
		}
		beside, _ := os.ReadDir(dir) // its text could be read
		for _, file := range beside {
			if file.Name() != ".claude-plugin" {
				user.files[filepath.Join(copied, file.Name())] = entry{Link: filepath.Join(dir, file.Name())}
			}
		}
		user.files[filepath.Join(copied, skillFile)] = entry{Data: j.filterPrompt(user, data, got)}
	}
}

// findSkills returns the folders of the skills in a folder, which may be in groups.
func findSkills(folder string, depth int) (found []string) {
	entries, _ := os.ReadDir(folder) // most people have none
	for _, entry := range entries {
		dir := filepath.Join(folder, entry.Name())
		switch info, err := os.Stat(filepath.Join(dir, skillFile)); {
		case strings.HasPrefix(entry.Name(), "."):
		case err == nil && info.Mode().IsRegular():
			found = append(found, dir)
		case depth > 1:
			found = append(found, findSkills(dir, depth-1)...)
		}
	}
	return found
}

// disables reports whether the share's settings turn a skill off.
func (s share) disables(dir string, data []byte) bool {
	return slices.ContainsFunc(s.settings.Skills.Config, func(skill object) bool {
		name := cmp.Or(fieldOf(data, "name"), filepath.Base(dir))
		return isOff(skill) && (strings.TrimSuffix(text(skill["path"]), "/"+skillFile) == dir || text(skill["name"]) == name)
	})
}

// skills lists the share's skills and commands, as they lie in dir.
func (s share) skills(dir string) (skills []nodeproto.Skill) {
	for _, path := range slices.Sorted(maps.Keys(s.files)) {
		name := strings.TrimSuffix(filepath.Base(path), ".md")
		if filepath.Base(path) == skillFile {
			name = filepath.Base(filepath.Dir(path))
		} else if !strings.HasPrefix(path, string(commandsFolder)+"/") {
			continue
		}
		data := s.files[path].Data
		skills = append(skills, nodeproto.Skill{Name: cmp.Or(fieldOf(data, "name"), name), Description: fieldOf(data, "description"), Path: filepath.Join(dir, path)})
	}
	return skills
}

// fieldOf returns a value of the front matter on one line. People write these by hand, and a YAML parser would refuse many.
func fieldOf(data []byte, key string) string {
	for _, match := range field.FindAllStringSubmatch(clifiles.FrontMatter(plainText(data)), -1) {
		if match[1] == key {
			return strings.Trim(strings.TrimLeft(strings.Join(strings.Fields(match[2]), " "), ">|+- "), `"'`)
		}
	}
	return ""
}
