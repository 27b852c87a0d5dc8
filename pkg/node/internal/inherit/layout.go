package inherit

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

// Layout says where a CLI keeps its setup, and how it is given a copy.
type Layout struct {
	// project has paths from the top of a checkout. Those of user are absolute.
	project []source
	user    func(userHome, cliHome string) []source
	// server reads one entry of the CLI's list of MCP servers.
	server  func(entry object, vars *variables) config.MCPServer
	install func(j Job, shares []share, got *nodeproto.Inherited) error
}

// source is a file or a folder that holds some parts of a setup.
type source struct {
	path  string
	form  form
	parts []string
}

// form says what a source is. A folder's is also the name of its copy.
type form string

const (
	settingsFile   form = "settings"
	skillsFolder   form = "skills"
	commandsFolder form = "commands"
	rulesFolder    form = "rules"
	scriptsFolder  form = "scripts"
)

const (
	hooks       = config.InheritHooks
	permissions = config.InheritPermissions
	mcp         = config.InheritMCP
)

func settingsIn(path string, parts ...string) source { return source{path, settingsFile, parts} }
func skillsIn(path string) source                    { return source{path, skillsFolder, []string{config.InheritSkills}} }
func commandsIn(path string) source {
	return source{path, commandsFolder, []string{config.InheritCommands}}
}
func rulesIn(path string) source   { return source{path, rulesFolder, []string{permissions}} }
func scriptsIn(path string) source { return source{path, scriptsFolder, []string{hooks}} }

func (s source) at(path string) source { return source{path, s.form, s.parts} }

// guards reports whether the source may hold what keeps an agent from doing something.
func (s source) guards() bool {
	return s.form != scriptsFolder && (slices.Contains(s.parts, hooks) || slices.Contains(s.parts, permissions))
}

func (l Layout) sourceOf(path string) (source, bool) {
	for _, s := range l.project {
		if strings.HasPrefix(path+"/", s.path+"/") {
			return s, true
		}
	}
	return source{}, false
}

// ClaudeLayout is that of Claude Code.
func ClaudeLayout() Layout {
	return Layout{
		project: []source{
			settingsIn(".claude/settings.json", hooks, permissions, mcp), settingsIn(".claude/settings.local.json", hooks, permissions, mcp),
			settingsIn(".mcp.json", mcp), scriptsIn(".claude/hooks"), commandsIn(".claude/commands"), skillsIn(".claude/skills"),
		},
		user: func(userHome, home string) []source {
			state := home + "/.claude.json"
			if _, err := os.Stat(state); err != nil && home == filepath.Join(userHome, ".claude") {
				state = home + ".json"
			}
			return []source{settingsIn(home+"/settings.json", hooks, permissions, mcp), settingsIn(state, mcp), commandsIn(home + "/commands"), skillsIn(home + "/skills")}
		},
		server: claudeServer, install: installPlugins,
	}
}

// CodexLayout is that of Codex, which has no commands that a model can use.
func CodexLayout() Layout {
	return Layout{
		project: []source{
			settingsIn(".codex/config.toml", hooks, mcp), settingsIn(".codex/hooks.json", hooks), rulesIn(".codex/rules"),
			scriptsIn(".codex/hooks"), skillsIn(".agents/skills"), skillsIn(".codex/skills"),
		},
		user: func(userHome, home string) []source {
			return []source{
				settingsIn(home+"/config.toml", hooks, mcp, config.InheritSkills), settingsIn(home+"/hooks.json", hooks), rulesIn(home + "/rules"),
				skillsIn(home + "/skills"), skillsIn(userHome + "/.agents/skills"),
			}
		},
		server: codexServer, install: installHome,
	}
}

func jsonEntry(value any) entry {
	data, _ := json.Marshal(value) // it was read from JSON
	return entry{Data: data}
}

// installPlugins makes a plugin of each share, which is the one way to give Claude Code skills without its settings.
func installPlugins(j Job, shares []share, got *nodeproto.Inherited) error {
	for _, s := range shares {
		if len(s.settings.Hooks) > 0 {
			s.files["hooks/hooks.json"] = jsonEntry(object{"hooks": s.settings.Hooks})
		}
		if len(s.files) == 0 {
			continue
		}
		s.files[".claude-plugin/plugin.json"] = jsonEntry(object{"name": s.owner})
		dir, err := s.files.lay(j.Store)
		if err != nil {
			return err
		}
		got.Setup.Plugins, got.Setup.Skills = append(got.Setup.Plugins, dir), append(got.Setup.Skills, s.skills(dir)...)
	}
	return nil
}

// sessionsFolder is where Codex saves its sessions, in its home.
const sessionsFolder = "sessions"

// installHome gives Codex a home with the rules and the hooks, since it reads rules from nowhere else and jobs
// in other projects use the profile's home at the same time. The sign-in and the sessions stay in that one.
func installHome(j Job, shares []share, got *nodeproto.Inherited) error {
	home := bundle{}
	var all settings
	for _, s := range shares {
		all.add(s.settings)
		for name, file := range s.files {
			if rules, ok := strings.CutPrefix(name, string(rulesFolder)+"/"); ok {
				home[filepath.Join(string(rulesFolder), s.owner+"-"+rules)], got.Setup.RuleFiles = file, true
				delete(s.files, name)
			}
		}
		if len(s.files) > 0 {
			dir, err := s.files.lay(j.Store)
			if err != nil {
				return err
			}
			got.Setup.Skills = append(got.Setup.Skills, s.skills(dir)...)
		}
	}
	if got.Setup.Hooks {
		home["hooks.json"] = jsonEntry(object{"hooks": all.Hooks})
	}
	if len(home) == 0 {
		return nil
	}
	for _, shared := range []string{j.CLI.Provider.Describe().LoginFile, sessionsFolder} {
		home[shared] = entry{Link: filepath.Join(j.PrivateHome, shared)}
	}
	if err := os.MkdirAll(home[sessionsFolder].Link, 0o700); err != nil {
		return err
	}
	dir, err := home.lay(j.Store)
	got.Env = map[string]string{"CODEX_HOME": dir, "CODEX_SQLITE_HOME": j.PrivateHome}
	return err
}
