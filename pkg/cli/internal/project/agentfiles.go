package project

import (
	"slices"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/render"
)

// showAgentFiles lists what jobs can inherit from the project, and marks what differs from the trusted version.
func showAgentFiles(env *command.Env, files []api.AgentFile) {
	if len(files) == 0 {
		return
	}
	env.Out.Linef("\n%s\n", render.Bold("For profiles with `inherit`:"))
	for _, file := range files {
		env.Out.Linef("%s: %s", file.Path, render.State(file.Trust))
		if file.Problem != "" {
			env.Out.Linef("    %s", render.Bad("It "+file.Problem+"."))
		}
		for _, line := range file.Gives {
			mark := " "
			if file.Trust == api.ProjectChanged && !slices.Contains(file.TrustedGives, line) {
				mark = "+"
			}
			env.Out.Linef("  %s %s", mark, line)
		}
		for _, line := range file.TrustedGives {
			if !slices.Contains(file.Gives, line) {
				env.Out.Linef("  - %s", line)
			}
		}
	}
	if slices.ContainsFunc(files, func(file api.AgentFile) bool { return file.Trust != api.ProjectTrusted }) {
		env.Hintf("Jobs get these files only as they were last trusted. If you agree with them, run: firefly project trust")
	}
}
