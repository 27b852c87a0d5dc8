package ops

import (
	"context"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/toolcalls"
)

func (o *Ops) toolOperations() []Operation {
	return []Operation{
		define(Operation{
			Name: "job_tools", Route: "GET /jobs/{id}/tools", Scopes: jobReaders(), Effect: Reads, Tool: true,
			Summary: "List a job's tool calls, oldest first, with their outcomes and file targets",
		}, o.listTools),
	}
}

func (o *Ops) listTools(ctx context.Context, in RefPage) (api.List[api.ToolCall], error) {
	return readJob(ctx, o, in.ID, func(ctx context.Context, tx *store.Tx, job jobs.Job) (api.List[api.ToolCall], error) {
		after, limit, err := readPage(in.Page)
		if err != nil {
			return api.List[api.ToolCall]{}, err
		}
		calls, next, err := toolcalls.List(ctx, tx, job.ID, job.AttemptID, after, limit)
		return listOf(calls, next), err
	})
}
