package codexagent

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/driver"
)

// ReadReport reads the payload of a [driver.Call].
func ReadReport(_ string, payload json.RawMessage) driver.Report {
	var stored struct {
		item
		Stdin     string          `json:"stdin"`
		Arguments json.RawMessage `json:"arguments"`
		Result    struct{ Content []struct{ Text string } }
		Error     struct{ Message string }
	}
	driver.Decode(payload, &stored)
	call := stored.call("")
	report := driver.Report{Kind: call.Kind, Output: stored.Output, ExitCode: stored.ExitCode}
	switch call.Kind {
	case api.ToolCommand:
		report.Input = stored.script()
	case api.ToolEdit:
		report.Input, report.Output = strings.Join(call.Files, ", "), stored.diff()
	default:
		texts := []string{stored.Error.Message}
		for _, part := range stored.Result.Content {
			texts = append(texts, part.Text)
		}
		report.Input = cmp.Or(stored.Path, stored.Query, stored.Stdin, string(stored.Arguments))
		report.Output = strings.TrimSpace(strings.Join(texts, "\n"))
	}
	return report
}
