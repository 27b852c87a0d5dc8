package transcript

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/payloads"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/driver"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
)

func readTool(job jobs.Job, entry api.AuditEntry, d detail) api.LogEntry {
	var report driver.Report
	if entry.Provenance == api.ProvenanceCaller {
		report = readFunction(entry.Payload)
	} else if read := provider.Of(job.ProviderAt(entry.Seq)).ReadReport; read != nil {
		report = read(d.CallID, entry.Payload)
	}
	line := api.LogEntry{
		Kind: api.LogCall, CallID: d.CallID, Tool: d.Tool, ToolKind: report.Kind,
		Text: report.Input, Output: report.Output, State: d.Outcome, ExitCode: report.ExitCode,
	}
	if entry.Kind == "tool.result" {
		line.Kind = api.LogResult
	}
	return line
}

// readFunction reads a call that inference asked of its caller, or the caller's result.
func readFunction(stored json.RawMessage) driver.Report {
	var call inference.Call
	var result inference.Message
	driver.Decode(stored, &call)
	driver.Decode(stored, &result)
	return driver.Report{Kind: api.ToolFunction, Input: call.Arguments, Output: textOf(result)}
}

// readRequest gives what is new in a conversation. The rest belongs to the jobs of its earlier turns.
func readRequest(ctx context.Context, tx *store.Tx, job jobs.Job) (api.LogEntry, error) {
	messages, err := payloads.LoadTail(ctx, tx, job.Request.History, func(m inference.Message) bool { return m.Role == inference.RoleAssistant })
	if err != nil && !errors.Is(err, payloads.ErrMissing) {
		return api.LogEntry{}, err
	}
	var texts []string
	for _, message := range messages {
		if message.Role == inference.RoleUser {
			texts = append(texts, textOf(message))
		}
	}
	if len(texts) == 0 {
		return api.LogEntry{}, nil
	}
	return api.LogEntry{Kind: api.LogPrompt, Text: strings.Join(texts, "\n\n")}, nil
}

func textOf(message inference.Message) string {
	var texts []string
	for _, part := range message.Parts {
		if part.IsText() {
			texts = append(texts, part.Text)
		}
	}
	return strings.Join(texts, "\n")
}
