package driver

import "github.com/firefly-bridge/firefly/pkg/api"

// Report is what a person would read of a [Call]'s payload.
type Report struct {
	// Kind and Input are empty if the payload is a result that does not repeat its call.
	Kind api.ToolKind
	// Input is the whole command, or what the tool acts on.
	Input string
	// Output is what the tool returned, or the change that an edit makes.
	Output   string
	ExitCode *int
}
