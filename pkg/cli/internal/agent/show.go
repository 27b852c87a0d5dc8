package agent

import (
	"context"
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/progress"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/render"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/workspace"
	"github.com/firefly-bridge/firefly/pkg/client"
)

func listCommand(env *command.Env) *cobra.Command {
	var filter api.AgentFilter
	cmd := command.List(env, &cobra.Command{
		Use:   "list [flags]",
		Short: "List agents, newest first",
		Long: `List agents, newest first, leaving out removed ones and those of archived runs.
Below the table, each agent that needs your attention has a line that says why.`,
		Example: `  firefly agent list --run sprint --state running`,
	}, func(c *client.Client, ctx context.Context) iter.Seq2[api.Agent, error] {
		return c.Agents(ctx, filter)
	}, printAgents)
	cmd.Flags().StringVar(&filter.Run, "run", "", "only the agents of this `RUN`")
	command.ChoiceFlag(cmd, &filter.State, "state", api.AgentStates(), "only agents in this `STATE`")
	return cmd
}

func printAgents(env *command.Env, agents []api.Agent) {
	if len(agents) == 0 {
		env.Hintf("There are no agents; see: firefly agent launch --help")
		return
	}
	table := env.Out.Table("ID", "NAME", "STATE", "ACTIVITY", "INBOX", "NODE", "RUN", "AGE", "PROFILE")
	for _, agent := range agents {
		table.Row(agent.ID, agent.Name, state(agent), activity(agent), inbox(agent.Mailbox),
			agent.Node, agent.RunName, render.Duration(time.Since(agent.CreatedAt)), strings.TrimSpace(agent.ProfileName+" "+workspace.FateNote(agent.Fate)))
	}
	table.Print()
	for _, agent := range agents {
		if concern := concern(agent); concern != "" {
			env.Out.Linef("%s: %s", render.Warn(agent.Name), concern)
		}
	}
}

func state(agent api.Agent) any {
	if !agent.LastSeen.IsZero() {
		return render.Warn("last seen " + string(agent.State))
	}
	if agent.Crashed {
		return render.Bad(string(agent.State) + " (crashed)")
	}
	return render.State(agent.State)
}

func activity(agent api.Agent) any {
	switch {
	case agent.State != api.AgentRunning || !agent.LastSeen.IsZero():
		return ""
	case agent.Activity == api.ActivityNeedsInput:
		return render.Warn(string(agent.Activity))
	}
	return agent.Activity
}

func inbox(mailbox api.Mailbox) any {
	text := fmt.Sprintf("%d unread", mailbox.Unread)
	if mailbox.Queued > 0 {
		text += fmt.Sprintf(", %d queued", mailbox.Queued)
	}
	if mailbox.Full {
		return render.Bad("full: " + text)
	}
	return text
}

func concern(agent api.Agent) string {
	switch {
	case agent.Error != nil:
		return agent.Error.Message
	case agent.Crashed:
		return fmt.Sprintf("it crashed (%s); see its last screen with: firefly agent show %s", exit(agent.Exit), agent.ID)
	case agent.State.Ended():
		return ""
	case agent.StopRequested:
		return stopPending(agent)
	case !agent.LastSeen.IsZero():
		return progress.LastSeen(agent.Node, agent.LastSeen, time.Now())
	case agent.Activity == api.ActivityNeedsInput:
		return "it waits for your answer; see the question with: firefly agent attach " + agent.ID
	case agent.Grant.Lapsed != "":
		return "its messages stay on its node: " + agent.Grant.Lapsed
	case agent.Direct != nil && agent.Direct.State == api.DirectSuspended:
		return "direct delivery is " + direct(agent.Direct)
	}
	return ""
}

func stopPending(agent api.Agent) string {
	return fmt.Sprintf("the node %s is not connected, so %s is stopped once the node is back", agent.Node, agent.Name)
}

func direct(d *api.DirectDelivery) string {
	if d == nil {
		return ""
	}
	text := string(d.State)
	if d.Untested {
		text += ", untested"
	}
	if d.Reason != "" {
		text += ": " + d.Reason
	}
	return text
}

func showCommand(env *command.Env) *cobra.Command {
	return command.Apply(env, "ID...", &cobra.Command{
		Use:   "show [flags] ID...",
		Short: "Show agents, and how they ended",
		Long: `Show each agent's state, workspace, mailbox and latest refused messages. For one
that has ended, also show its exit status and its last screen.`,
		Example: `  firefly agent show build
  cd "$(firefly agent show --json build | jq -r .workspace)"`,
		ValidArgsFunction: completeAgents(env, nil),
	}, (*client.Client).Agent, func(agent api.Agent) { printAgent(env.Out, agent, time.Now()) })
}

func printAgent(out *render.Output, agent api.Agent, now time.Time) {
	out.Field("ID", agent.ID)
	out.Field("Name", agent.Name)
	out.Field("State", state(agent))
	out.Field("Exit", exit(agent.Exit))
	if agent.Error != nil {
		out.Field("Error", render.Block(agent.Error.Message))
	}
	for _, warning := range agent.Warnings {
		out.Field("Warning", render.Warn(warning))
	}
	out.Field("Activity", activity(agent))
	out.Field("Run", agent.RunName+" ("+agent.Run+")")
	out.Field("Profile", fmt.Sprintf("%s (%s, %s)", agent.ProfileName, agent.Adapter, agent.Version))
	out.Field("Node", agent.Node)
	out.Field("Workspace", agent.Workspace)
	out.Field("Branch", agent.Branch)
	workspace.PrintFate(out, agent.Fate, now)
	out.Field("Terminal", agent.TerminalID)
	out.Field("Direct", direct(agent.Direct))
	if agent.Direct != nil {
		out.Field("Session", agent.Direct.SessionID)
		out.Field("Now shows", agent.Direct.ObservedSessionID)
	}
	out.Field("Inbox", inbox(agent.Mailbox))
	out.Field("Sends as", agent.Grant.Principal)
	out.Field("Lapsed", agent.Grant.Lapsed)
	for _, refusal := range agent.Mailbox.Refusals {
		out.Field("Refused", fmt.Sprintf("%s %s: %s (%s)", render.Time(refusal.Time, now), refusal.ID, refusal.Detail, refusal.Code))
	}
	out.Field("Launched", render.Time(agent.CreatedAt, now))
	out.Field("Ended", render.Time(agent.EndedAt, now))
	if agent.Exit != nil && strings.TrimSpace(agent.Exit.Screen) != "" {
		out.Field("Screen", render.Block(strings.TrimRight(agent.Exit.Screen, "\n ")))
	}
}

func exit(e *api.AgentExit) string {
	switch {
	case e == nil:
		return ""
	case e.Cause == "lost":
		return "lost: its terminal was killed, or its machine or login session was shut down"
	case e.Cause == "out_of_memory":
		return "killed for lack of memory"
	case e.Signal != "":
		return "ended by " + e.Signal
	}
	return fmt.Sprint("status ", e.Code)
}
