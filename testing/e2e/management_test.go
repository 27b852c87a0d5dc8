package e2e

import (
	"bufio"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/suite"
)

const jobsPath, eventsPath = "/v1/bridge/jobs", "/v1/bridge/events"

// pausedSuite admits jobs and runs none, so its tests start no CLI.
func pausedSuite(t *testing.T, config string) *suite.Suite {
	t.Helper()
	s := suite.Start(t, suite.Options{Config: config})
	s.Run(t, "scheduler", "pause")
	return s
}

func postJob(t *testing.T, s *suite.Suite, token string, body any, header ...string) api.Job {
	t.Helper()
	response := s.Do(t, http.MethodPost, jobsPath, token, body, header...)
	if response.Status != http.StatusAccepted {
		t.Fatalf("submit: %d %s", response.Status, response.Body)
	}
	var job api.Job
	response.Decode(t, &job)
	return job
}

func TestManagementBodyIsReadAsPeopleTypeIt(t *testing.T) {
	t.Parallel()
	s := pausedSuite(t, "[limits]\nrequest_body = \"2MiB\"\nqueued_jobs = 2")
	token := s.Token(t, api.ScopeJobsSubmit, api.ScopeJobsRead)
	long := strings.Repeat("né 雪 ", 150_000)
	first := postJob(t, s, token, "\ufeff{\r\n\"prompt\": \""+long+"\"}\r\n", "Content-Type", "application/x-www-form-urlencoded", "Idempotency-Key", "k")
	if again := postJob(t, s, token, suite.Object{"prompt": long}, "Idempotency-Key", "k"); first.Prompt != long || again.ID != first.ID {
		t.Errorf("the prompt has %d bytes of %d, and its repeat is %s, not %s", len(first.Prompt), len(long), again.ID, first.ID)
	}
	for body, want := range map[string]string{
		`{"prompt": " "}`:                                   "empty",
		`{"prompt": "x", "workspce": "/tmp"}`:               "workspce",
		`{"prompt": "x", "execution": "shell"}`:             "agent, inference, host",
		`{"prompt": "x", "timeout_seconds": "soon"}`:        "timeout_seconds",
		`{"prompt": "x",`:                                   "JSON",
		`{"prompt":"x","execution":"inference","base":"a"}`: "no workspace",
	} {
		if refusal := s.Do(t, http.MethodPost, jobsPath, token, body).WantError(t, api.CodeInvalidRequest); !strings.Contains(refusal.Message, want) {
			t.Errorf("%s: %q does not mention %q", body, refusal.Message, want)
		}
	}
	s.Do(t, http.MethodGet, jobsPath+"?status=failed", token, nil).WantError(t, api.CodeInvalidRequest)
	s.Do(t, http.MethodPost, jobsPath, token, suite.Object{"prompt": long + long}).WantError(t, api.CodeLimitExceeded)
	postJob(t, s, token, suite.Object{"prompt": "second", "execution": " Agent"})
	for query, want := range map[string]int{
		"state=Queued&all=TRUE": 2, "since=2020-01-01": 2, "since=2020-01-01%2010:00:00z": 2, "since=2999-01-01T10:00:00+02:00": 0,
	} {
		var list api.List[api.Job]
		response := s.Do(t, http.MethodGet, jobsPath+"?"+query, token, nil)
		if response.Decode(t, &list); response.Status != http.StatusOK || len(list.Data) != want {
			t.Errorf("%s: %d with %d jobs, want %d jobs", query, response.Status, len(list.Data), want)
		}
	}
	s.Do(t, http.MethodPost, jobsPath, token, suite.Object{"prompt": "third"}).WantError(t, api.CodeQueueFull)
}

func TestEveryListPagesAndEveryRefusalHasOneShape(t *testing.T) {
	t.Parallel()
	s := suite.Shared(t)
	owner := s.Token(t, api.ScopeOwner)
	for _, noun := range []string{"jobs", "tokens", "templates", "workflows", "nodes", "agent-profiles", "agents", "bus/runs", "terminals", "audit"} {
		var page api.List[json.RawMessage]
		response := s.Do(t, http.MethodGet, "/v1/bridge/"+noun+"?limit=1&after=", owner, nil)
		if response.Decode(t, &page); page.Data == nil || len(page.Data) > 1 {
			t.Errorf("%s: %d %s", noun, response.Status, response.Body)
		}
	}
	assert.Mentions(t, s.Do(t, http.MethodGet, "/v1/bridge/nodes?after=1", owner, nil).Body, `{"data":[],"next_cursor":null}`)

	assert.Mentions(t, s.Do(t, http.MethodPost, jobsPath, owner, "{}").Body, `"body.prompt is missing`, `"param":"prompt","job_id":null`)
	for _, path := range []string{jobsPath + "/none", "/v1/bridge/none", "/v1/moderations"} {
		assert.Mentions(t, s.Do(t, http.MethodGet, path, owner, nil).Body, `"type":"not_found_error","param":null,"job_id":null`)
	}
	if wrong := s.Do(t, http.MethodPut, jobsPath, owner, nil); wrong.Status != http.StatusMethodNotAllowed || wrong.Header.Get("Allow") != "GET, POST" {
		t.Errorf("a wrong method got %+v", wrong)
	}
}

func TestJobsAreTheirPrincipalsAloneAndNeedTheirScopes(t *testing.T) {
	t.Parallel()
	s := pausedSuite(t, "")
	submitter := s.Token(t, api.ScopeJobsSubmit, api.ScopeJobsControl, api.ScopeJobsRead)
	job := postJob(t, s, submitter, suite.Object{"prompt": "x", "name": "nightly"})
	s.Do(t, http.MethodPost, jobsPath, s.Token(t), suite.Object{"prompt": "x"}).WantError(t, api.CodeForbidden)

	stranger := s.Token(t, api.ScopeJobsSubmit, api.ScopeJobsControl, api.ScopeJobsRead)
	for _, route := range []string{"GET ", "GET /audit", "GET /attempts", "GET /tools", "POST /pause", "POST /cancel", "POST /retry"} {
		method, path, _ := strings.Cut(route, " ")
		for _, ref := range []string{job.ID, job.ID[:8], job.Name} {
			s.Do(t, method, jobsPath+"/"+ref+path, stranger, nil).WantError(t, api.CodeNotFound)
		}
	}

	controller := s.Token(t, api.ScopeInfer, api.ScopeJobsControl)
	inference := postJob(t, s, controller, suite.Object{"prompt": "x", "execution": "inference"})
	s.Do(t, http.MethodPost, jobsPath+"/"+inference.ID+"/messages", controller, suite.Object{"prompt": "y"}).WantError(t, api.CodeForbidden)
	s.Do(t, http.MethodPost, jobsPath+"/"+job.Name+"/retry", submitter, nil).WantError(t, api.CodeInvalidState)
}

func TestPagesHoldEachJobOnceNewestFirst(t *testing.T) {
	t.Parallel()
	s := pausedSuite(t, "")
	token := s.Token(t, api.ScopeJobsSubmit, api.ScopeJobsRead, api.ScopeJobsControl)
	var want, got []string
	for i, execution := range slices.Repeat([]string{"agent", "inference", "host"}, 4) {
		job := postJob(t, s, token, suite.Object{"prompt": "x", "execution": execution})
		if i%2 == 0 {
			s.Do(t, http.MethodPost, jobsPath+"/"+job.ID+"/cancel", token, nil)
		}
		if execution != "inference" {
			want = slices.Insert(want, 0, job.ID)
		}
	}
	for after := new(""); after != nil; {
		var page api.List[api.Job]
		s.Do(t, http.MethodGet, jobsPath+"?limit=3&after="+*after, token, nil).Decode(t, &page)
		for _, job := range page.Data {
			got = append(got, job.ID)
		}
		after = page.NextCursor
	}
	if !slices.Equal(got, want) {
		t.Errorf("listed %v\nwant %v", got, want)
	}
}

func TestEventsReplayFromAListAndOnlyToThoseEntitled(t *testing.T) {
	t.Parallel()
	s := pausedSuite(t, "[limits]\nretained_events = 10")
	mine, theirs := s.Token(t, api.ScopeJobsSubmit, api.ScopeJobsRead), s.Token(t, api.ScopeJobsSubmit)
	postJob(t, s, mine, suite.Object{"prompt": "before the list"})
	var list api.List[api.Job]
	s.Do(t, http.MethodGet, jobsPath, mine, nil).Decode(t, &list)
	postJob(t, s, theirs, suite.Object{"prompt": "not mine"})
	missed := postJob(t, s, mine, suite.Object{"prompt": "after the list"})

	stream, err := s.Open(t.Context(), http.MethodGet, eventsPath, mine, nil, "Last-Event-ID", list.EventCursor)
	if err != nil {
		t.Fatal(err)
	}
	defer stream.Body.Close()
	lines := bufio.NewScanner(stream.Body)
	next := func() (frame struct {
		api.Event
		api.ErrorResponse
	},
	) {
		for lines.Scan() {
			if data, ok := strings.CutPrefix(lines.Text(), "data: "); ok && json.Unmarshal([]byte(data), &frame) == nil {
				break
			}
		}
		return frame
	}
	live := postJob(t, s, mine, suite.Object{"prompt": "while following"})
	if first, second := next(), next(); first.Subject != missed.ID || second.Subject != live.ID {
		t.Errorf("events about %q and %q, want %s and %s", first.Subject, second.Subject, missed.ID, live.ID)
	}

	s.Run(t, "token", "revoke", live.Principal)
	if last := next(); last.Error == nil || last.Error.Code != api.CodeInvalidToken {
		t.Errorf("after revocation the stream gave %+v", last)
	}
	for range 10 {
		postJob(t, s, theirs, suite.Object{"prompt": "later"})
	}
	s.Do(t, http.MethodGet, eventsPath+"?after="+list.EventCursor, s.Token(t, api.ScopeJobsRead), nil).WantError(t, api.CodeEventCursorExpired)
}

func TestAuditExportEndsWhereItBegan(t *testing.T) {
	t.Parallel()
	s := pausedSuite(t, "")
	owner := s.Token(t, api.ScopeOwner)
	last := postJob(t, s, owner, suite.Object{"prompt": "the last one"})
	var entries []api.AuditEntry
	for after := new(""); after != nil; {
		var page api.List[api.AuditEntry]
		s.Do(t, http.MethodGet, "/v1/bridge/audit?limit=1&after="+*after, owner, nil).Decode(t, &page)
		entries, after = append(entries, page.Data...), page.NextCursor
		postJob(t, s, owner, suite.Object{"prompt": "during the export"})
	}
	if end := entries[len(entries)-1]; end.JobID != last.ID || end.Seq != int64(len(entries)) || string(end.Payload) != `{"text":"the last one"}` {
		t.Errorf("the export of %d entries ends with %+v", len(entries), end)
	}
}
