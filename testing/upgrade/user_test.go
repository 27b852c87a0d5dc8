package upgrade

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/suite"
)

// newCheckout makes a repository in the user's home, with one commit on main.
func newCheckout(t *testing.T, s *suite.Suite, name string) string {
	t.Helper()
	s.Shell(t, s.Home.Dir, "git init -qb main "+name)
	dir := filepath.Join(s.Home.Dir, name)
	s.Shell(t, dir, setIdentity+"; echo first > README; git add README; git commit -qm first")
	return dir
}

const setIdentity = `git config user.name "Test User"; git config user.email user@example.test`

// agent is the inbox tool of an agent that only sleeps. The test runs it as the agent would.
type agent struct{ tool string }

// awaitAgent waits for an agent to write the path of its tool to the file tool-ID in dir.
func awaitAgent(t *testing.T, dir, id string) agent {
	t.Helper()
	var tool []byte
	suite.Eventually(t, "the agent "+id+" to start", func() bool {
		tool, _ = os.ReadFile(filepath.Join(dir, "tool-"+id))
		return len(tool) > 0
	})
	return agent{strings.TrimSpace(string(tool))}
}

func (a agent) call(t *testing.T, answer any, stdin string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), a.tool, args...)
	cmd.Stdin, cmd.Env = strings.NewReader(stdin), []string{}
	printed, err := cmd.Output()
	if err != nil {
		t.Fatalf("the agent's tool, given %q: %v\n%s", args, err, printed)
	}
	assert.NoError(t, json.Unmarshal(printed, answer))
}

// send repeats a send until the controller has answered it, and returns the message's ID.
func (a agent) send(t *testing.T, key, recipient, text string) string {
	t.Helper()
	var answer struct {
		State   string
		Message struct{ ID string }
	}
	suite.Eventually(t, "an answer to "+key, func() bool {
		a.call(t, &answer, fmt.Sprintf(`{"text":%q}`, text), "send", "--idempotency-key", key, "--recipient", recipient)
		return answer.State != "pending"
	})
	if answer.Message.ID == "" {
		t.Fatalf("the message %s is %s", key, answer.State)
	}
	return answer.Message.ID
}
