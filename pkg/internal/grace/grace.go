// Package grace lets a brief step finish that is costly to leave half done.
package grace

import (
	"context"
	"time"
)

// Extend returns a context that ends a period after ctx, with the same cause.
func Extend(ctx context.Context, period time.Duration) (context.Context, context.CancelFunc) {
	extended, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(period, func() { cancel(context.Cause(ctx)) }) })
	return extended, func() {
		stop()
		cancel(nil)
	}
}
