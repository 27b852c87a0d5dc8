package rest

import (
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
)

const (
	// bodiesAtOnce is how many bodies of the largest size may be held together.
	bodiesAtOnce = 4
	// freeBytes of each body are not counted, so that small requests always get through.
	freeBytes = 64 << 10
	// bodyTimeout ends a caller who stalls while sending.
	bodyTimeout = time.Minute
)

// BoundBodies bounds the time that a request's body may take, and the size of
// all those being served. A body counts until its request has been answered.
func BoundBodies(limits func() config.Limits, next http.Handler) http.Handler {
	var held atomic.Int64
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		largest := int64(limits().RequestBody)
		if r.ContentLength != 0 {
			// The server lifts the deadline at the body's end.
			_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(bodyTimeout))
		}
		// A body that is announced as too large is refused without being kept.
		if r.ContentLength < 0 || r.ContentLength > freeBytes && r.ContentLength <= largest {
			body := &countedBody{ReadCloser: r.Body, held: &held, room: bodiesAtOnce * largest}
			defer body.release()
			r = r.WithContext(r.Context())
			r.Body = body
		}
		next.ServeHTTP(w, r)
	})
}

type countedBody struct {
	io.ReadCloser
	held          *atomic.Int64
	room          int64
	read, counted int64
	// refused lets the rest be read uncounted, so that it can be thrown away.
	refused bool
}

func (b *countedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.read += int64(n)
	more := b.read - freeBytes - b.counted
	if more <= 0 || b.refused {
		return n, err
	}
	if b.counted += more; b.held.Add(more) <= b.room {
		return n, err
	}
	b.release()
	b.refused = true
	return 0, api.Errorf(api.CodeQueueFull,
		"the requests under way add up to %d times limits.request_body; send this one again when one has ended, or raise that limit", bodiesAtOnce)
}

func (b *countedBody) release() {
	b.held.Add(-b.counted)
	b.counted = 0
}
