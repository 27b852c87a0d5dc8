package ops

import (
	"context"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/agents"
)

type rebindAgentInput struct {
	Ref
	Body api.RebindAgent
}

func (o *Ops) rebindAgent(ctx context.Context, in rebindAgentInput) (api.Agent, error) {
	return o.askAbout(func(m *agents.Manager, ctx context.Context, agent agents.Agent, actor string) (agents.Agent, error) {
		return m.Rebind(ctx, agent, actor, in.Body.Session)
	})(ctx, in.Ref)
}
