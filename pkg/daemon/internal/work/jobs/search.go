package jobs

import (
	"context"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
)

// searchSpan is how many jobs one page of a search looks at, so that a word
// which matches nothing costs the same however many are stored.
const searchSpan = 2000

// Search is [List] for the jobs whose ID, name or prompt's beginning has text.
func Search(ctx context.Context, tx *store.Tx, filter Filter, text string) (page []Job, next int64, err error) {
	if text = strings.ToLower(strings.TrimSpace(text)); text == "" {
		return List(ctx, tx, filter)
	}
	limit := filter.Limit
	filter.Limit = searchSpan
	span, next, err := List(ctx, tx, filter)
	for _, job := range span {
		if !strings.Contains(strings.ToLower(job.ID+"\n"+job.Name+"\n"+job.Summary().Prompt), text) {
			continue
		}
		if len(page) == limit {
			return page, page[limit-1].Seq, nil
		}
		page = append(page, job)
	}
	return page, next, err
}
