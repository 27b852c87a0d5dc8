package ops

import (
	"context"
	"strconv"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/events"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/idempotency"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
)

const defaultPageSize = 50

// none is the input of an operation that takes nothing.
type none struct{}

// Ref is the input of an operation on one thing.
type Ref struct {
	ID string `path:"id" json:"id" doc:"An ID, a unique prefix of one, or a name."`
}

// Keyed is part of the input of every operation that creates something.
type Keyed struct {
	IdempotencyKey string `header:"Idempotency-Key" json:"idempotency_key,omitempty" doc:"Repeating a request with the same key gives what the first created."`
}

// key binds the caller's key to the request as it was understood, so that it is
// the same through every view.
func (k Keyed) key(ctx context.Context, operation string, request any) (idempotency.Key, error) {
	if k.IdempotencyKey == "" {
		return idempotency.Key{}, nil
	}
	body, err := idempotency.Encode(request)
	if err != nil {
		return idempotency.Key{}, err
	}
	return idempotency.NewKey(auth.Caller(ctx).ID, operation, k.IdempotencyKey, body)
}

// readPage returns where a page starts, which is 0 for the first, and its size.
func readPage(page api.Page) (after int64, limit int, err error) {
	if limit = page.Limit; limit <= 0 {
		limit = defaultPageSize
	}
	if cursor := strings.TrimSpace(page.After); cursor != "" {
		if after, err = strconv.ParseInt(cursor, 10, 64); err != nil || after < 0 {
			return 0, 0, badCursor(page.After)
		}
	}
	return after, limit, nil
}

func badCursor(cursor string) error {
	return api.Errorf(api.CodeInvalidRequest, "%q is not a cursor; pass the next_cursor of the page before", cursor).WithParam("after")
}

// listOf returns a page. next is where the following one starts, or 0 if there is none.
func listOf[T any](items []T, next int64) api.List[T] {
	list := api.List[T]{Data: items}
	if items == nil {
		list.Data = []T{}
	}
	if next != 0 {
		list.NextCursor = new(strconv.FormatInt(next, 10))
	}
	return list
}

// pageOf returns a page of a collection that is had whole. Its cursor counts the items before.
func pageOf[T any](items []T, page api.Page) (api.List[T], error) {
	after, limit, err := readPage(page)
	rest := items[min(after, int64(len(items))):]
	if len(rest) <= limit {
		return listOf(rest, 0), err
	}
	return listOf(rest[:limit], after+int64(limit)), err
}

// ownOnly is the principal to keep a lookup to, which is nobody for one who sees all.
func ownOnly(caller auth.Principal) string {
	if caller.SeesAll() {
		return ""
	}
	return caller.ID
}

// RefPage is the input of an operation that lists the parts of one thing.
type RefPage struct {
	Ref
	api.Page
}

// currentPage returns what fetch gives for a page, with the event that it is current with.
func currentPage[T any](ctx context.Context, tx *store.Tx, page api.Page, fetch func(from int64, limit int) ([]T, int64, error)) (list api.List[T], _ error) {
	from, limit, err := readPage(page)
	if err != nil {
		return list, err
	}
	items, next, err := fetch(from, limit)
	if err != nil {
		return list, err
	}
	list = listOf(items, next)
	list.EventCursor, err = events.Cursor(ctx, tx)
	return list, err
}
