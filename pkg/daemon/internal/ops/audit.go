package ops

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/payloads"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/inferwork"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/transcript"
)

type auditPage = api.List[api.AuditEntry]

func (o *Ops) auditOperations() []Operation {
	owner := scopes(api.ScopeOwner)
	return []Operation{
		define(Operation{
			Name: "job_audit", Route: "GET /jobs/{id}/audit", Scopes: jobReaders(), Effect: Reads, Tool: true,
			Summary: "List a job's audit entries with their payloads, oldest first",
		}, o.listJobAudit),
		define(Operation{
			Name: "job_log", Route: "GET /jobs/{id}/log", Scopes: jobReaders(), Effect: Reads,
			Summary: "List a job's transcript, oldest first: prompts, messages, tool calls with their output, approvals and checks",
		}, o.listJobLog),
		define(Operation{
			Name: "audit_export", Route: "GET /audit", Scopes: owner, Effect: Reads, Tool: true,
			Summary: "List the whole audit trail, up to where it stood at the first page",
		}, func(ctx context.Context, page api.Page) (auditPage, error) {
			return store.Get(ctx, o.deps.Store, func(ctx context.Context, tx *store.Tx) (auditPage, error) {
				return listAudit(ctx, tx, audit.Query{}, page)
			})
		}),
		define(Operation{
			Name: "audit_verify", Route: "POST /audit/verify", Scopes: owner, Effect: Reads, Tool: true,
			Summary: "Check the audit chain and every stored payload",
		}, func(ctx context.Context, _ none) (api.AuditReport, error) { return audit.Verify(ctx, o.deps.Store) }),
	}
}

type jobAuditInput struct {
	RefPage
	Kinds []string `query:"kind" json:"kind,omitempty" doc:"Only entries of these kinds, such as agent.text. In a URL, commas separate them."`
}

// listJobAudit shows a model API's request whole. The export does not, since
// each turn of a conversation would repeat all those before it.
func (o *Ops) listJobAudit(ctx context.Context, in jobAuditInput) (auditPage, error) {
	return readJob(ctx, o, in.ID, func(ctx context.Context, tx *store.Tx, job jobs.Job) (auditPage, error) {
		page, err := listAudit(ctx, tx, audit.Query{JobID: job.ID, Kinds: in.Kinds}, in.Page)
		for i, entry := range page.Data {
			if entry.Kind == inferwork.RequestKind && entry.Payload != nil && job.Omitted == "" {
				history, err := payloads.LoadSequence[json.RawMessage](ctx, tx, job.Request.History)
				if err != nil {
					return page, err
				}
				page.Data[i].Messages = history
			}
		}
		return page, err
	})
}

// listJobLog pages as the audit does, so a page may be short, or empty, and still have a next one.
func (o *Ops) listJobLog(ctx context.Context, in RefPage) (api.List[api.LogEntry], error) {
	return readJob(ctx, o, in.ID, func(ctx context.Context, tx *store.Tx, job jobs.Job) (api.List[api.LogEntry], error) {
		log := listOf[api.LogEntry](nil, 0)
		if job.Omitted != "" {
			return log, api.Errorf(api.CodeInvalidState, "%s has no transcript, since its content is %s; see what is left with: firefly job audit %[1]s", job.ID, job.Omitted)
		}
		page, err := listAudit(ctx, tx, audit.Query{JobID: job.ID}, in.Page)
		for _, entry := range page.Data {
			line, err := transcript.Read(ctx, tx, job, entry)
			if err != nil {
				return log, err
			}
			if line.Kind != "" {
				log.Data = append(log.Data, line)
			}
		}
		log.NextCursor = page.NextCursor
		return log, err
	})
}

// listAudit pages with a cursor "AFTER-THROUGH", whose end the first page fixes.
func listAudit(ctx context.Context, tx *store.Tx, query audit.Query, page api.Page) (list auditPage, err error) {
	query.Payloads = true
	start, end, fixed := strings.Cut(page.After, "-")
	if query.After, query.Limit, err = readPage(api.Page{After: start, Limit: page.Limit}); err != nil {
		return list, badCursor(page.After)
	}
	if !fixed {
		query.Through, err = audit.Head(ctx, tx)
	} else if query.Through, err = strconv.ParseInt(strings.TrimSpace(end), 10, 64); err != nil {
		err = badCursor(page.After)
	}
	if err != nil {
		return list, err
	}
	entries, more, err := audit.List(ctx, tx, query)
	if list = listOf(entries, 0); more {
		list.NextCursor = new(fmt.Sprintf("%d-%d", entries[len(entries)-1].Seq, query.Through))
	}
	return list, err
}
