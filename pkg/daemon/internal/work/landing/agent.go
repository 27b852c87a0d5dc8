package landing

import (
	"context"
	"encoding/json"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/agents"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/projects"
)

// order is stored as an agent's LandingOrder.
type order struct {
	Recipe *projects.Recipe `json:"recipe,omitempty"`
	Land   *api.LandOptions `json:"land,omitempty"`
}

func (q *Queues) ofAgent(tx *store.Tx, agent agents.Agent) (*Work, error) {
	var stored order
	if agent.LandingOrder != nil {
		if err := json.Unmarshal(agent.LandingOrder, &stored); err != nil {
			return nil, err
		}
	}
	w := &Work{
		Kind: Agent, ID: agent.ID, Name: agent.Name, Node: agent.Node, Place: agent.Place, Fate: agent.Fate,
		Recipe: stored.Recipe, Land: stored.Land, audience: agents.Audience(agent.Node),
	}
	w.save = func(ctx context.Context) (err error) {
		agent.Place = w.Place
		if agent.LandingOrder, err = json.Marshal(order{w.Recipe, w.Land}); err != nil {
			return err
		}
		return q.Agents.SetFate(ctx, tx, agent, w.Fate)
	}
	w.describe = func(context.Context) (string, string, error) {
		return "Land the work of the agent " + agent.Name, "", nil
	}
	return w, nil
}

// AwaitAgent has an agent's work queue once the agent has exited.
func (q *Queues) AwaitAgent(ctx context.Context, tx *store.Tx, agent agents.Agent, recipe *projects.Recipe, options *api.LandOptions) error {
	work, err := q.ofAgent(tx, agent)
	if err != nil {
		return err
	}
	work.Recipe, work.Land = recipe, options
	return q.show(ctx, tx, work, &api.Landing{State: api.LandingPending, Branch: work.Place.Target})
}

// OnAgentEnd lands nothing after a stop or a crash, which may have come in the middle of the work.
func (q *Queues) OnAgentEnd(ctx context.Context, tx *store.Tx, agent agents.Agent) error {
	if agent.Landing == nil || agent.Landing.State != api.LandingPending {
		return nil
	}
	work, err := q.ofAgent(tx, agent)
	if err != nil {
		return err
	}
	if agent.State == api.AgentExited && agent.Exit != nil && agent.Exit.Code == 0 {
		return q.Enqueue(ctx, tx, work, "")
	}
	return q.show(ctx, tx, work, &api.Landing{
		State: api.LandingFailed, Branch: work.Place.Target, Code: api.CodeJobInterrupted,
		Message: "the agent did not exit by itself with status 0; if its work is finished, run: firefly agent land " + agent.ID,
	})
}
