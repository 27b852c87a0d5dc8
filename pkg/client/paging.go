package client

import (
	"context"
	"iter"
	"maps"
	"net/url"
	"strconv"

	"github.com/firefly-bridge/firefly/pkg/api"
)

// pageQuery is the query that selects page.
func pageQuery(page api.Page) url.Values {
	query := url.Values{}
	if page.After != "" {
		query.Set("after", page.After)
	}
	if page.Limit != 0 {
		query.Set("limit", strconv.Itoa(page.Limit))
	}
	return query
}

// all yields a collection's items, fetching each page when it is needed. An error is the last thing yielded.
func all[T any](ctx context.Context, c *Client, path string, query url.Values) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		next := url.Values{}
		maps.Copy(next, query)
		for {
			page, err := get[api.List[T]](ctx, c, path, next)
			if err != nil {
				var none T
				yield(none, err)
				return
			}
			for _, item := range page.Data {
				if !yield(item, nil) {
					return
				}
			}
			if page.NextCursor == nil {
				return
			}
			next.Set("after", *page.NextCursor)
		}
	}
}

// Collect gathers all that an iterator of this package yields. The slice is empty, not nil, when there is nothing.
func Collect[T any](items iter.Seq2[T, error]) ([]T, error) {
	collected := []T{}
	for item, err := range items {
		if err != nil {
			return nil, err
		}
		collected = append(collected, item)
	}
	return collected, nil
}
