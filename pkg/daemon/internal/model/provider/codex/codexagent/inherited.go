package codexagent

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/driver"
)

const methodConfigWarning = "configWarning"

// skills tells the model of the inherited skills. Codex's own list would have those in the workspace too, trusted or not.
func (d *Driver) skills() string {
	if len(d.task.Inherited.Skills) == 0 {
		return ""
	}
	var list strings.Builder
	list.WriteString("\n\n# Skills\n\nWhen the task names one of these skills, as $name or in words, or fits its description, " +
		"read its file first and follow it. Paths in that file are relative to its folder.\n")
	for _, skill := range d.task.Inherited.Skills {
		fmt.Fprintf(&list, "\n- %s: %.1024s (file: %s)", skill.Name, skill.Description, skill.Path)
	}
	return list.String()
}

// warned ends the turn if the inherited rules cannot be read. Codex would run with none of them.
func (d *Driver) warned(params json.RawMessage) {
	var warning struct{ Summary, Details string }
	if driver.Decode(params, &warning); d.task.Inherited.RuleFiles && strings.Contains(warning.Summary, "parsing rules") {
		d.state.End(api.Errorf(api.CodeInvalidConfig,
			"Codex cannot read the rules that %s names; fix your or the project's file, trust the project's again, then resume the job. Codex said of its copy: %s",
			d.task.Key("inherit"), driver.Summary(warning.Details)))
	}
}
