package claudeagent

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/driver"
)

// restrictions returns the rules that hold from the start of the process.
func (d *Driver) restrictions() object {
	rules, ask := object{}, d.task.Inherited.Ask
	// Without the rule, acceptEdits would let commands that read or change the workspace's files run unasked.
	if d.asksForEveryCommand() {
		ask = append(slices.Clip(ask), "Bash")
	}
	if len(ask) > 0 {
		rules["ask"] = ask
	}
	if deny := d.task.Inherited.Deny; len(deny) > 0 {
		rules["deny"] = deny
	}
	return rules
}

// permissions adds the inherited rules that allow. They are no flag, since Claude Code makes such
// rules from approved commands, secrets and all, and those would show in the process list.
func (d *Driver) permissions() object {
	rules := d.restrictions()
	// As in the profile, a rule with no path would allow edits anywhere.
	rules["allow"] = slices.DeleteFunc(slices.Clone(d.task.Inherited.Allow), func(rule string) bool { return kindOf(rule) == api.ToolEdit })
	return rules
}

// inheritedTools returns the tools that inherited rules allow and that suit a job. Others would start work outside its turn.
func (d *Driver) inheritedTools() (tools []string) {
	for _, rule := range d.task.Inherited.Allow {
		if name, _, _ := strings.Cut(rule, "("); slices.Contains([]string{"Bash", "WebFetch", "WebSearch"}, name) {
			tools = append(tools, name)
		}
	}
	return tools
}

// deniedByRule reports whether a report of a denial blames an inherited rule, which no entry in tools would lift.
func (d *Driver) deniedByRule(report json.RawMessage) bool {
	var denied struct {
		Reason string `json:"decision_reason_type"`
	}
	driver.Decode(report, &denied)
	return len(d.task.Inherited.Deny) > 0 && (denied.Reason == "rule" || denied.Reason == "subcommandResults")
}
