package metrics

import (
	"context"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/agents"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/store"
)

func (s *state) collectAgents(ctx context.Context, tx *store.Tx, out sink) error {
	retained, err := agents.All(ctx, tx)
	byState, byActivity := map[api.AgentState]float64{}, map[api.Activity]float64{}
	for _, agent := range retained {
		if byState[agent.State]++; agent.State == api.AgentRunning {
			byActivity[agent.Activity]++
		}
	}
	for _, agentState := range api.AgentStates() {
		out.gauge(s.agents, byState[agentState], string(agentState))
	}
	for _, activity := range []api.Activity{api.ActivityWorking, api.ActivityIdle, api.ActivityNeedsInput, api.ActivityUnknown} {
		out.gauge(s.agentActivity, byActivity[activity], string(activity))
	}
	return err
}
