package inherit

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/document"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

type object = map[string]any

// settings are all that is taken from a CLI's files of settings. The JSON form of a trusted project's is stored.
type settings struct {
	Permissions rules `json:"permissions,omitzero"`

	// Hooks has each event's groups, and a group has a matcher and hooks. Both CLIs write them so.
	Hooks           map[string][]object `json:"hooks,omitempty"`
	DisableAllHooks *bool               `json:"disableAllHooks,omitempty"`
	HookStates      map[string]object   `json:"hookStates,omitempty"`

	Servers map[string]object `json:"mcpServers,omitempty"`
	// Rejected are the project's servers that the user has said no to, and Disabled any that they have turned off.
	Rejected []string `json:"disabledMcpjsonServers,omitempty"`
	Disabled []string `json:"disabledMcpServers,omitempty"`
	// Projects has the user's servers for single checkouts.
	Projects map[string]settings `json:"projects,omitempty"`

	Skills skillSettings `json:"skills,omitzero"`
}

type skillSettings struct {
	Config []object `json:"config,omitempty"`
}

// parseSettings says what is wrong without quoting the file, which may hold secrets.
func parseSettings(name string, data []byte) (read settings, problem string) {
	text, err := document.Text(name, data)
	if err != nil {
		return read, "is not UTF-8 text"
	}
	if data = []byte(cmp.Or(strings.TrimSpace(text), "{}")); path.Ext(name) == ".toml" {
		var table object
		if fault, bad := errors.AsType[*toml.DecodeError](toml.Unmarshal([]byte(text), &table)); bad {
			line, _ := fault.Position()
			return read, fmt.Sprintf("is not valid TOML at line %d", line)
		}
		events, _ := table["hooks"].(object)
		states := events["state"]
		delete(events, "state")
		data = jsonEntry(object{"hooks": events, "hookStates": states, "mcpServers": table["mcp_servers"], "skills": table["skills"]}).Data
	}
	err = json.Unmarshal(data, &read)
	if fault, bad := errors.AsType[*json.SyntaxError](err); bad {
		return read, fmt.Sprintf("is not valid JSON at line %d", 1+strings.Count(text[:min(int(fault.Offset), len(text))], "\n"))
	} else if fault, bad := errors.AsType[*json.UnmarshalTypeError](err); bad {
		return read, "has the wrong kind of value at " + cmp.Or(fault.Field, "its top")
	}
	return read, ""
}

// only returns some parts of the settings.
func (s settings) only(parts []string) (kept settings) {
	if slices.Contains(parts, permissions) {
		kept.Permissions = s.Permissions
	}
	if slices.Contains(parts, hooks) {
		kept.Hooks, kept.DisableAllHooks, kept.HookStates = s.Hooks, s.DisableAllHooks, s.HookStates
		maps.DeleteFunc(kept.Hooks, func(_ string, groups []object) bool { return len(groups) == 0 })
	}
	if slices.Contains(parts, mcp) {
		kept.Servers, kept.Rejected, kept.Disabled = s.Servers, s.Rejected, s.Disabled
		kept.Projects = map[string]settings{}
		for checkout, local := range s.Projects {
			kept.Projects[checkout] = local.only([]string{mcp})
		}
	}
	if slices.Contains(parts, config.InheritSkills) {
		kept.Skills = s.Skills
	}
	return kept
}

func stored(file nodeproto.AgentFile) (read settings) {
	_ = json.Unmarshal(file.Data, &read) // a reader wrote it
	return read
}

// chosen returns what the job inherits of a file that a reader has read.
func (j Job) chosen(file nodeproto.AgentFile) settings { return stored(file).only(j.Parts) }

// add lays other settings over these. Lists add up.
func (s *settings) add(other settings) {
	p, q := &s.Permissions, other.Permissions
	p.Allow, p.Ask, p.Deny = append(p.Allow, q.Allow...), append(p.Ask, q.Ask...), append(p.Deny, q.Deny...)
	if s.Hooks == nil {
		s.Hooks, s.HookStates, s.Servers = map[string][]object{}, map[string]object{}, map[string]object{}
	}
	for event, groups := range other.Hooks {
		s.Hooks[event] = append(s.Hooks[event], groups...)
	}
	maps.Copy(s.HookStates, other.HookStates)
	maps.Copy(s.Servers, other.Servers)
	s.DisableAllHooks = cmp.Or(other.DisableAllHooks, s.DisableAllHooks)
	s.Rejected, s.Disabled = append(s.Rejected, other.Rejected...), append(s.Disabled, other.Disabled...)
	s.Skills.Config = append(s.Skills.Config, other.Skills.Config...)
}

// describe has a line for all that the owner would trust.
func (s settings) describe() (lines []string) {
	for _, list := range []struct {
		verb  string
		items []string
	}{{"deny", s.Permissions.Deny}, {"ask", s.Permissions.Ask}, {"allow", s.Permissions.Allow}, {"no server", slices.Concat(s.Rejected, s.Disabled)}} {
		for _, item := range list.items {
			lines = append(lines, list.verb+" "+item)
		}
	}
	if s.DisableAllHooks != nil && *s.DisableAllHooks {
		lines = append(lines, "no hooks at all, not even yours")
	}
	for _, event := range slices.Sorted(maps.Keys(s.Hooks)) {
		for _, group := range s.Hooks[event] {
			for _, hook := range handlers(group) {
				lines = append(lines, strings.TrimSpace("hook "+event+" "+text(group["matcher"]))+": "+describeAction(hook))
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Servers)) {
		lines = append(lines, "server "+name+": "+describeAction(s.Servers[name]))
	}
	return lines
}

// describeAction shows a hook or a server. Of a variable or a header it shows the name, and what it takes from the environment.
func describeAction(action object) string {
	words := append([]string{cmp.Or(text(action["command"]), text(action["url"]), text(action["prompt"]), text(action["type"]))}, texts(action["args"])...)
	for _, key := range slices.Sorted(maps.Keys(action)) {
		switch table, _ := action[key].(object); key {
		case "command", "url", "prompt", "type", "args", "timeout", "statusMessage":
		case "env", "headers", "http_headers":
			for _, name := range slices.Sorted(maps.Keys(table)) {
				taken := mention.ReplaceAllString(strings.Join(mention.FindAllString(text(table[name]), -1), ""), "$${$1}")
				words = append(words, fmt.Sprintf("[%s=%s]", name, cmp.Or(taken, "…")))
			}
		case "oauth", "bearer_token":
			words = append(words, "["+key+"]")
		default:
			words = append(words, fmt.Sprintf("[%s %s]", key, jsonEntry(action[key]).Data))
		}
	}
	return strings.Join(words, " ")
}

func handlers(group object) (found []object) {
	list, _ := group["hooks"].([]any)
	for _, item := range list {
		if hook, ok := item.(object); ok {
			found = append(found, hook)
		}
	}
	return found
}

// hookFile is the hooks of one file, by whose path Codex remembers which of them the user has turned off.
type hookFile struct {
	path  string
	hooks map[string][]object
}

var wordStart = regexp.MustCompile(`\B[A-Z]`)

func (f hookFile) enabled(states map[string]object) map[string][]object {
	for event, groups := range f.hooks {
		for i, group := range groups {
			kept := []any{}
			for n, hook := range handlers(group) {
				key := fmt.Sprintf("%s:%s:%d:%d", f.path, strings.ToLower(wordStart.ReplaceAllString(event, "_$0")), i, n)
				if !isOff(states[key]) {
					kept = append(kept, hook)
				}
			}
			if group != nil {
				group["hooks"] = kept
			}
		}
	}
	return f.hooks
}

func isOff(entry object) bool {
	enabled, given := entry["enabled"].(bool)
	return given && !enabled
}

// text also takes a number or a boolean, which people write without quotes.
func text(value any) string {
	switch value := value.(type) {
	case nil:
		return ""
	case string:
		return value
	default:
		return string(jsonEntry(value).Data)
	}
}

func texts(value any) (list []string) {
	items, _ := value.([]any)
	for _, item := range items {
		list = append(list, text(item))
	}
	return list
}

// plainText leaves what is no text as it is.
func plainText(data []byte) string {
	if text, err := document.Text("", data); err == nil {
		return text
	}
	return string(data)
}
