package claudeagent

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/claude/streamjson"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/driver"
)

// ReadReport reads the payload of a [driver.Call], which may speak of other calls too.
func ReadReport(callID string, payload json.RawMessage) driver.Report {
	var stored struct{ Message streamjson.Message }
	driver.Decode(payload, &stored)
	for _, block := range stored.Message.Content {
		switch {
		case block.Type == streamjson.BlockToolUse && block.ID == callID:
			return readCall(block)
		case block.Type == streamjson.BlockToolResult && block.ToolUseID == callID:
			return readResult(block)
		}
	}
	return driver.Report{}
}

func readCall(block streamjson.Block) driver.Report {
	var input struct {
		File     string `json:"file_path"`
		Notebook string `json:"notebook_path"`
		Old      string `json:"old_string"`
		New      string `json:"new_string"`
		Source   string `json:"new_source"`

		Command, Content string
	}
	report := driver.Report{Kind: kindOf(block.Name)}
	if report.Kind != api.ToolMCP {
		driver.Decode(block.Input, &input)
	}
	report.Input = cmp.Or(input.Command, input.File, input.Notebook, string(block.Input))
	if report.Kind == api.ToolEdit {
		report.Output = marked("-", input.Old) + marked("+", cmp.Or(input.New, input.Content, input.Source))
	}
	return report
}

func marked(mark, text string) string {
	var lines strings.Builder
	for line := range strings.Lines(text) {
		lines.WriteString(mark + strings.TrimSuffix(line, "\n") + "\n")
	}
	return lines.String()
}

func readResult(block streamjson.Block) driver.Report {
	var texts []string
	for _, part := range block.Content {
		texts = append(texts, part.Text)
	}
	report := driver.Report{Output: strings.Join(texts, "\n")}
	first, rest, _ := strings.Cut(report.Output, "\n")
	var code int
	if _, err := fmt.Sscanf(first+"\n", "Exit code %d\n", &code); err == nil && block.IsError {
		report.Output, report.ExitCode = rest, &code
	}
	return report
}
