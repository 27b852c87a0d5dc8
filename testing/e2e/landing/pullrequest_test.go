//go:build system

package landing

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

const pullURL = "http://github.localhost/team/app/pull/1"

// forge answers the queries that gh sends to GitHub, and keeps the pull requests that it opens.
type forge struct {
	mu    sync.Mutex
	pulls []struct{ Title, Body, BaseRefName, HeadRefName string }
}

func (f *forge) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.mu.Lock()
	defer f.mu.Unlock()
	var request struct {
		Query     string
		Variables struct{ Input json.RawMessage }
	}
	switch err := json.NewDecoder(r.Body).Decode(&request); {
	case err != nil || r.Header.Get("Authorization") != "token made-up":
		http.Error(w, `{"message": "Bad credentials"}`, http.StatusUnauthorized)
	case strings.Contains(request.Query, "createPullRequest"):
		_ = json.Unmarshal(fmt.Appendf(nil, "[%s]", request.Variables.Input), &f.pulls)
		fmt.Fprintf(w, `{"data": {"createPullRequest": {"pullRequest": {"id": "PR_1", "url": %q}}}}`, pullURL)
	case strings.Contains(request.Query, "pullRequests"):
		fmt.Fprintf(w, `{"data": {"repository": {"pullRequests": {"nodes": [%s]}}}}`, strings.Repeat(fmt.Sprintf(`{"url": %q, "number": 1}`, pullURL), len(f.pulls)))
	default:
		fmt.Fprint(w, `{"data": {"repository": {"id": "R_1", "name": "app", "owner": {"login": "team"}, "viewerPermission": "WRITE", "defaultBranchRef": {"name": "main"}}}}`)
	}
}

func TestPullRequestIsOpenedWithTheUsersGh(t *testing.T) {
	var github forge
	// gh speaks plain HTTP to this one host name, through the proxy.
	proxy := httptest.NewServer(&github)
	t.Cleanup(proxy.Close)
	u := newUser(t, suite.Options{Env: []string{"GH_HOST=github.localhost", "GH_TOKEN=made-up", "HTTP_PROXY=" + proxy.URL, "NO_PROXY=127.0.0.1"}}, nil)
	u.finish("docs", "--check 'test -e guide'", "touch guide")
	u.fails("firefly job pr docs", "cannot be pushed")

	u.sh("git init -q --bare ~/hub; git remote add origin http://github.localhost/team/app.git; git config url.$HOME/hub.pushInsteadOf http://github.localhost/team/app.git")
	u.want("firefly job pr docs; firefly job pr docs", pullURL+"\n"+pullURL)
	u.want("git -C ~/hub ls-tree --name-only firefly/docs", "guide\nstory.txt")

	// Work on a node is pushed from here, where the keys are.
	u.AddNode(t, "far", scripted.Codex)
	u.finish("remote", "--node far", "touch remote")
	u.want("firefly job pr remote >/dev/null 2>&1; git -C ~/hub ls-tree --name-only firefly/remote", "remote\nstory.txt")
	github.mu.Lock()
	defer github.mu.Unlock()
	if len(github.pulls) != 1 {
		t.Fatalf("the pull requests are %+v", github.pulls)
	}
	pull := github.pulls[0]
	if pull.Title != "Do docs" || pull.BaseRefName != "main" || pull.HeadRefName != "firefly/docs" {
		t.Errorf("the pull request is %+v", pull)
	}
	assert.Mentions(t, pull.Body, "Did turn 1.", "test -e guide", "passed")
}
