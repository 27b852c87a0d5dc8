package checks

import (
	"regexp"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/clip"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/payloads"
)

// excerptBytes is how much output an agent is given, which it pays for in every later turn.
const excerptBytes = 8 << 10

var (
	colour = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]`)
	// passing matches how the common test runners report a test or a package that is in order.
	passing = regexp.MustCompile(`(?m)^[ \t]*(ok\b|PASS\b|--- PASS|=== (RUN|PAUSE|CONT)|[✓✔]|\?\s.*\[no test files\]|.* PASSED\b|test .* \.\.\. ok$).*\n`)
)

// Excerpt is the relevant end of the output. A runner goes on after a failure, so if
// there is too much, the reports of what passed are the first to go.
func (r Result) Excerpt() string {
	text := colour.ReplaceAllString(r.Output, "")
	if len(text) > excerptBytes {
		text = passing.ReplaceAllString(text, "")
	}
	if len(text) > excerptBytes {
		text = "[…]" + clip.End(text, excerptBytes)
	}
	return strings.TrimSpace(text)
}

// Report tells an agent how a check has failed.
func (r Result) Report(check api.Command) string {
	report := "The check is: " + check.String() + "\nIt did not pass: " + r.Message + "."
	if excerpt := r.Excerpt(); excerpt != "" {
		fence := "```"
		for strings.Contains(excerpt, fence) {
			fence += fence
		}
		report += "\n\nThe end of its output:\n" + fence + "\n" + excerpt + "\n" + fence
	}
	return report + "\n\nMend the cause. Do not weaken or skip a test to make it pass. The check runs again when you have finished."
}

// Entry is the run's record in the audit trail.
func (r Result) Entry(stage Stage, check api.Command, commit string) (audit.Entry, error) {
	payload, err := payloads.Of(struct {
		Command api.Command `json:"command"`
		Message string      `json:"message,omitempty"`
		Output  string      `json:"output"`
	}{check, r.Message, r.Output})
	return audit.Entry{Kind: "check.run", Detail: map[string]any{"stage": stage, "state": r.State, "commit": commit}, Payload: payload}, err
}
