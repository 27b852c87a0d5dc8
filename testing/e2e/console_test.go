package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/suite"
)

func TestConsoleLinkSignsInOnceAndMakesNoMoreLinks(t *testing.T) {
	s := suite.Shared(t)
	signIn := func(flags ...string) (token api.Token) {
		_, code, _ := strings.Cut(s.Run(t, append([]string{"console", "--print-url"}, flags...)...), s.URL+"/#/sign-in/")
		first := s.Do(t, http.MethodPost, "/console/sign-in", "", code)
		first.Decode(t, &token)
		if token.Secret == "" || token.ExpiresAt.IsZero() || first.Header.Get("Set-Cookie") != "" {
			t.Fatalf("got %d %v, want an expiring token and no cookie", first.Status, first.Header)
		}
		if again := s.Do(t, http.MethodPost, "/console/sign-in", "", code); again.Status != http.StatusUnauthorized {
			t.Errorf("the link's second use got %d, want 401", again.Status)
		}
		return token
	}
	owner, reader := signIn(), signIn("--scope", "jobs:read")

	var job api.Job
	s.Do(t, http.MethodPost, "/v1/bridge/jobs", owner.Secret, api.SubmitJob{Prompt: "Hello", Execution: api.ExecutionInference}).Decode(t, &job)
	if job.Principal != "owner" {
		t.Errorf("the job belongs to %q, and would lapse with the sign-in", job.Principal)
	}
	found, err := s.Client.ListJobs(t.Context(), api.JobFilter{All: true, Search: " " + strings.ToUpper(job.ID)})
	if err != nil || len(found.Data) != 1 || found.Data[0].ID != job.ID {
		t.Errorf("a search for the job gave %v and %v", found.Data, err)
	}
	if got := s.Do(t, http.MethodPost, "/v1/bridge/console/links", owner.Secret, "{}"); got.Status != http.StatusForbidden {
		t.Errorf("a browser asked for a link and got %d, want 403", got.Status)
	}
	if got := s.Do(t, http.MethodGet, "/v1/bridge/tokens", reader.Secret, nil); got.Status != http.StatusForbidden {
		t.Errorf("a reader asked for the tokens and got %d, want 403", got.Status)
	}
	s.Run(t, "token", "revoke", owner.ID)
	if got := s.Do(t, http.MethodGet, "/v1/bridge/status", owner.Secret, nil); got.Status != http.StatusUnauthorized {
		t.Errorf("a revoked sign-in got %d, want 401", got.Status)
	}
}

func TestJobAuditKeepsToTheKindsAskedFor(t *testing.T) {
	s := suite.Shared(t)
	token := s.Token(t)
	route := "/v1/bridge/jobs/" + s.Ask(t, token, "codex", "Hello").JobID() + "/audit?limit=1&kind=job.succeed,job.submit,job"
	var kinds []string
	for after := new(""); after != nil; {
		var page api.List[api.AuditEntry]
		s.Do(t, http.MethodGet, route+"&after="+*after, token, nil).Decode(t, &page)
		for _, entry := range page.Data {
			kinds = append(kinds, entry.Kind)
		}
		after = page.NextCursor
	}
	if got := strings.Join(kinds, " "); got != "job.submit job.succeed" {
		t.Errorf("got the kinds %q", got)
	}
}
