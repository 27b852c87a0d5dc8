package client

import (
	"context"
	"iter"

	"github.com/firefly-bridge/firefly/pkg/api"
)

// Audit yields the audit trail with its payloads, oldest first, up to the entry
// that was the newest when the iteration began. Page.After may be the Seq of the
// last entry that an earlier export gave.
func (c *Client) Audit(ctx context.Context, from api.Page) iter.Seq2[api.AuditEntry, error] {
	return all[api.AuditEntry](ctx, c, route("audit"), pageQuery(from))
}

// JobAudit yields one job's audit entries with their payloads, oldest first.
func (c *Client) JobAudit(ctx context.Context, id string) iter.Seq2[api.AuditEntry, error] {
	return all[api.AuditEntry](ctx, c, route("jobs", id, "audit"), nil)
}

// VerifyAudit checks the whole chain. A broken one is a report, not an error.
func (c *Client) VerifyAudit(ctx context.Context) (api.AuditReport, error) {
	return post[api.AuditReport](ctx, c, route("audit", "verify"), nil)
}
