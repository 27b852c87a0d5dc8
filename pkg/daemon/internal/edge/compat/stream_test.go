package compat_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// stalled is the connection of a caller that has stopped reading.
type stalled struct {
	*httptest.ResponseRecorder
	deadline time.Time
}

func (s *stalled) SetWriteDeadline(deadline time.Time) error {
	s.deadline = deadline
	return nil
}

func (s *stalled) Write([]byte) (int, error) {
	if s.deadline.IsZero() {
		select {}
	}
	time.Sleep(time.Until(s.deadline))
	return 0, os.ErrDeadlineExceeded
}

func TestCallerThatStopsReadingGivesUpItsJob(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gateway, fake := newGateway()
		fake.next.Seconds = 3600
		body := strings.NewReader("{" + smallest()[chatPath] + `,"stream":true}`)
		started := time.Now()
		gateway.ServeHTTP(&stalled{ResponseRecorder: httptest.NewRecorder()}, httptest.NewRequestWithContext(t.Context(), http.MethodPost, chatPath, body))
		if held := time.Since(started); held > 70*time.Second || fake.jobs[0].waiters != 0 {
			t.Errorf("the job was held for %v, and has %d waiters", held, fake.jobs[0].waiters)
		}
	})
}
