// Package acp leads any agent through one turn of a job, over version 1 of the Agent Client Protocol.
//
// It never sends authenticate, which can replace the user's sign-in. It offers the agent no files and
// no terminal, and answers each of its requests for permission by the job's own rules.
package acp

import (
	"slices"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/driver"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

// Dialect is what one agent needs beyond the protocol, and what it is known to mean by its reports.
type Dialect struct {
	// Command returns the agent's arguments, and additions to its environment.
	Command func(driver.Task) (args, env []string)
	// Enclosure may be nil.
	Enclosure func(driver.Task) nodeproto.Enclosure
	// ModelByFlag says that Command has chosen the model.
	ModelByFlag bool
	// UsageByCall says that the context's size is reported after each model call, and is that call's usage.
	UsageByCall bool
	// SignIn says how to sign in. LoginPrompt is part of what the agent prints, in place of the protocol, when it is signed out.
	SignIn, LoginPrompt string
	// Classify returns the meaning of an error that the protocol does not define, or nothing. It may be nil.
	Classify func(sdk.RequestError) (_ api.Code, retryAfter time.Duration)
}

// Plain is the dialect of an agent of which nothing is known.
func Plain() Dialect {
	return Dialect{
		Command: func(task driver.Task) (args, env []string) { return task.Command[1:], nil },
		SignIn:  "sign in with the agent's own command, and add the folder of its sign-in to the profile's writable",
	}
}

// Offers reports whether the agent is to have the tools of a kind at all.
func Offers(task driver.Task, kind string) bool {
	return task.Bypass || task.Asks || slices.Contains(task.Tools, kind)
}
