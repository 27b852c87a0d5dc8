package claudeagent

import (
	"encoding/json"
	"slices"

	"github.com/firefly-bridge/firefly/pkg/internal/paths"
)

type object = map[string]any

// settings replaces every file of settings that Claude Code would read.
func (d *Driver) settings() string {
	settings := object{"crossSessionInbound": "refuse"}
	if d.task.Sandbox != "" && !d.task.Bypass {
		settings["sandbox"] = d.sandbox()
	}
	if rules := d.restrictions(); len(rules) > 0 {
		settings["permissions"] = rules
	}
	// The tool for the inherited skills would bring Claude Code's own along.
	if len(d.task.Inherited.Skills) > 0 {
		settings["disableBundledSkills"] = true
	}
	text, _ := json.Marshal(settings) // it holds only strings and booleans
	return string(text)
}

func (d *Driver) sandbox() object {
	// Claude Code would let a command move any branch. It can deny only what exists, and a branch
	// may have no file yet, so all of the repository is denied. Firefly commits after the turn.
	allowed, denied := []string{}, []string{}
	if d.task.GitDir != "" {
		denied = append(denied, d.task.GitDir)
	}
	for _, path := range d.task.Writable {
		if d.task.GitDir == "" || !paths.Within(d.task.GitDir, path) {
			allowed = append(allowed, path)
		}
	}
	secrets := slices.DeleteFunc(append([]string{}, d.task.Secrets...), func(secret string) bool { return paths.Within(secret, d.task.Dir) })
	files := object{"allowWrite": allowed, "denyWrite": denied, "denyRead": secrets}
	if readable := d.task.Inherited.Readable; len(readable) > 0 {
		files["allowRead"] = readable // the user's skills lie beside the sign-in
	}
	sandbox := object{
		// Without the second, a sandbox that cannot start is silently left out.
		"enabled": true, "failIfUnavailable": true, "autoAllowBashIfSandboxed": true,
		// A rule for Bash would let a command leave the sandbox with nobody asked.
		"allowUnsandboxedCommands": d.task.Asks && !d.hasCommandRule() && !d.task.Inherited.SkillsAllow,
		"filesystem":               files,
	}
	if d.task.Network {
		sandbox["network"] = object{"allowedDomains": []string{"*"}}
	}
	return sandbox
}
