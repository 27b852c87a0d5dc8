package modelapi

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

func TestEmbeddingsGoToTheOwnersServerWithoutTheToken(t *testing.T) {
	t.Parallel()
	const path, asked, answer = "/v1/embeddings", `{"model":"nomic-embed-text","input":"né"}`, `{"data":[{"embedding":[0.5]}]}`
	s := suite.Start(t, suite.Options{Providers: []scripted.Provider{}})
	token := s.Token(t)
	if failure := s.Do(t, http.MethodPost, path, token, asked).WantError(t, api.CodeUnsupportedEndpoint); !strings.Contains(failure.Message, "embeddings_url") {
		t.Errorf("got %q", failure.Message)
	}

	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch body, _ := io.ReadAll(r.Body); {
		case r.URL.Path != path || strings.Contains(fmt.Sprint(r.Header), token):
			t.Errorf("the server got %s with %v", r.URL, r.Header)
		case string(body) == asked:
			_, _ = io.WriteString(w, answer)
		default:
			http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
		}
	}))
	defer server.Close()
	for _, ending := range []string{"", "/", "/v1", "/v1/embeddings/"} {
		s.WriteConfig(t, fmt.Sprintf("embeddings_url = %q\n", server.URL+ending))
		s.Run(t, "reload")
		if got := s.Do(t, http.MethodPost, path, token, asked, "X-Api-Key", token); got.Status != http.StatusOK || got.Body != answer {
			t.Errorf("with %q: got %d %s", ending, got.Status, got.Body)
		}
	}
	if got := s.Do(t, http.MethodPost, path, token, "{}"); got.Status != http.StatusTemporaryRedirect || got.Header.Get("Location") != "" {
		t.Errorf("a redirect gave %d %v", got.Status, got.Header)
	}
	if got := s.Do(t, http.MethodPost, path, s.Token(t, api.ScopeMetrics), asked); got.Status != http.StatusForbidden {
		t.Errorf("a token without infer got %d", got.Status)
	}
	if trail := s.Run(t, "audit", "export"); strings.Count(trail, "embeddings.request") != 5 {
		t.Errorf("the audit trail is:\n%s", trail)
	}

	server.Close()
	s.Do(t, http.MethodPost, path, token, asked).WantError(t, api.CodeProviderUnreachable)
	s.WriteConfig(t, "embeddings_url = \"localhost:11434\"\n")
	if refusal := s.Refused(t, "reload"); !strings.Contains(refusal, "http://127.0.0.1:11434/v1") {
		t.Errorf("got %q", refusal)
	}
}
