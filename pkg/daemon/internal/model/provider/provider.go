// Package provider maps each provider to the code that speaks its CLI's protocol, which is
// in the packages below this one. The rest of the daemon reaches that code only from here.
package provider

import (
	"encoding/json"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference/pool"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference/worker"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/acp"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/claude"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/claude/claudeagent"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/codex"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/codex/codexagent"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/driver"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/gemini"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/opencode"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
)

// Protocol is how one provider's CLI is run.
type Protocol struct {
	// NewDriver returns what leads the CLI through one attempt at an agent job.
	NewDriver func(driver.Task) driver.Driver
	// ReadReport reads what such a driver has stored of a tool call.
	ReadReport func(callID string, payload json.RawMessage) driver.Report
	// Pool describes a profile's inference workers. It is nil unless the provider serves the model APIs.
	Pool func(worker.Environment) pool.Options
}

// codexThreadsPerTurn sizes a Codex pool. A thread costs under 2 MB, so many can hold a conversation.
const codexThreadsPerTurn = 4

var protocols = map[config.Provider]Protocol{
	config.Codex: {
		NewDriver:  func(task driver.Task) driver.Driver { return codexagent.New(task) },
		ReadReport: codexagent.ReadReport,
		Pool: func(env worker.Environment) pool.Options {
			return pool.Options{Launcher: codex.NewLauncher(env), Size: codexThreadsPerTurn * env.Profile.Concurrency, SystemInPlace: true}
		},
	},
	config.Claude: {
		NewDriver:  func(task driver.Task) driver.Driver { return claudeagent.New(task) },
		ReadReport: claudeagent.ReadReport,
		Pool: func(env worker.Environment) pool.Options {
			return pool.Options{Launcher: claude.NewLauncher(env), Size: env.Profile.Concurrency + 1}
		},
	},
	config.Gemini:   overACP(gemini.Dialect()),
	config.OpenCode: overACP(opencode.Dialect()),
	config.ACP:      overACP(acp.Plain()),
}

func overACP(dialect acp.Dialect) Protocol {
	return Protocol{NewDriver: func(task driver.Task) driver.Driver { return acp.New(task, dialect) }, ReadReport: acp.ReadReport}
}

// Of returns the protocol of one of [config.AllProviders].
func Of(provider config.Provider) Protocol { return protocols[provider] }
