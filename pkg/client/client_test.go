package client_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/client"
)

// serve connects to a stand-in that passes the identity check and gives each later request to the next handler.
func serve(t *testing.T, handlers ...http.HandlerFunc) *client.Client {
	t.Helper()
	var served atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/healthz" {
			fmt.Fprintf(w, `{"service":%q,"protocol":%d}`, api.ServiceName, api.ProtocolVersion)
		} else if n := int(served.Add(1)); n <= len(handlers) {
			handlers[n-1](w, r)
		} else {
			t.Errorf("unexpected request %s", r.URL)
		}
	}))
	t.Cleanup(server.Close)
	c, err := client.Dial(t.Context(), server.URL+"/v1/", "secret\n")
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// answer checks the request's target and replies with body.
func answer(t *testing.T, target, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.RequestURI != target || r.Header.Get("Authorization") != "Bearer secret" {
			t.Errorf("asked for %s as %q, want %s", r.RequestURI, r.Header.Get("Authorization"), target)
		}
		if strings.HasPrefix(body, `{"error"`) {
			w.WriteHeader(http.StatusConflict)
		}
		fmt.Fprint(w, body)
	}
}

func TestAnotherProgramIsRefusedAndNeverSeesTheToken(t *testing.T) {
	for _, body := range []string{"<html>", `{"status":"ok"}`, `{"service":"firefly","protocol":99}`} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if token := r.Header.Get("Authorization"); token != "" {
				t.Errorf("a stranger was sent %q", token)
			}
			fmt.Fprint(w, body)
		}))
		if _, err := client.Dial(t.Context(), server.URL, "secret"); !api.HasCode(err, api.CodeProtocolMismatch) {
			t.Errorf("%s: got %v, want a protocol mismatch", body, err)
		}
		server.Close()
	}
}

func TestAbsentServiceNamesTheFix(t *testing.T) {
	_, err := client.DialSocket(t.Context(), filepath.Join(t.TempDir(), "control.sock"))
	if !api.HasCode(err, api.CodeUnavailable) || !strings.Contains(err.Error(), "firefly serve") {
		t.Errorf("got %v", err)
	}
}

func TestNameStaysOnePathSegment(t *testing.T) {
	const refusal = `{"error":{"code":"not_found","message":"no such job"}}`
	c := serve(t, answer(t, "/v1/bridge/jobs/a%2Fb%3F%20c/cancel", refusal), answer(t, "/v1/bridge/jobs/%2E%2E/cancel", refusal))
	for name, want := range map[string]api.Code{"a/b? c": api.CodeNotFound, "": api.CodeInvalidRequest} {
		if _, err := c.CancelJob(t.Context(), name); !api.HasCode(err, want) {
			t.Errorf("%q: got %v, want %s", name, err, want)
		}
	}
	if _, err := c.CancelJob(t.Context(), ".."); !api.HasCode(err, api.CodeNotFound) {
		t.Errorf("got %v", err)
	}
}

func TestIteratorFollowsPages(t *testing.T) {
	c := serve(t,
		answer(t, "/v1/bridge/jobs?state=failed", `{"data":[{"id":"a"},{"id":"b"}],"next_cursor":"2"}`),
		answer(t, "/v1/bridge/jobs?after=2&state=failed", `{"data":[{"id":"c"}],"next_cursor":null}`))
	jobs, err := client.Collect(c.Jobs(t.Context(), api.JobFilter{State: api.JobFailed}))
	if err != nil || len(jobs) != 3 || jobs[2].ID != "c" {
		t.Errorf("got %v, %v", jobs, err)
	}
}

func TestEventsResumeWithoutGapOrRepeat(t *testing.T) {
	c := serve(t,
		answer(t, "/v1/bridge/events", "id: 6\n\n: keepalive\n\n"),
		answer(t, "/v1/bridge/events?after=6", "id: 7\r\ndata: {\"id\":\"7\"}\r\n\r\nid: 8\ndata: {\"id\""),
		answer(t, "/v1/bridge/events?after=7", "id: 8\ndata: {\"id\":\"8\"}\n\n"),
		answer(t, "/v1/bridge/events?after=8", `{"error":{"code":"event_cursor_expired","message":"list anew"}}`))
	var seen []string
	for event, err := range c.Events(t.Context(), api.EventFilter{}) {
		if err != nil {
			event.ID = string(api.AsError(err).Code)
		}
		seen = append(seen, event.ID)
	}
	if want := []string{"7", "8", "event_cursor_expired"}; !slices.Equal(seen, want) {
		t.Errorf("got %q, want %q", seen, want)
	}
}

func TestWaitOutlastsATimedPauseAndALostConnection(t *testing.T) {
	const target = "/v1/bridge/jobs/docs/wait?timeout_seconds=300"
	c := serve(t,
		answer(t, target, `{"state":"paused","pause":{"reason":"quota","resume_at":"2030-01-01T00:00:00Z"}}`),
		func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		answer(t, target, `{"error":{"code":"service_unavailable","message":"stopping"}}`),
		answer(t, target, `{"state":"paused","pause":{"reason":"operator"}}`))
	job, err := c.WaitJob(t.Context(), "docs")
	if err != nil || job.Pause.Reason != api.PauseOperator {
		t.Errorf("got %+v, %v", job, err)
	}
}

func TestAnswerThatBreaksOffIsAnError(t *testing.T) {
	const piece = "data: {\"choices\":[{\"delta\":{\"content\":\"half\"},\"finish_reason\":null}]}\n\n"
	for stream, want := range map[string]api.Code{
		piece: api.CodeUnavailable,
		piece + "data: {\"error\":{\"code\":\"worker_failed\"}}\n\n": api.CodeWorkerFailed,
	} {
		c := serve(t, answer(t, "/v1/chat/completions", stream))
		got, err := c.Ask(t.Context(), client.Question{Profile: "codex", Prompt: "hello"})
		if got.Text != "half" || !api.HasCode(err, want) {
			t.Errorf("got %+v, %v; want %s", got, err, want)
		}
	}
}
