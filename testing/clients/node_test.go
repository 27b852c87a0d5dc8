//go:build system

package clients

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/firefly-bridge/firefly/testing/suite"
)

func TestNodeClients(t *testing.T) {
	s := suite.Shared(t)
	process := startNode(t, s)
	for _, name := range []string{
		"openai chat", "openai responses", "anthropic",
		"ai openai", "ai openai chat", "ai openai-compatible", "ai anthropic",
	} {
		t.Run(name, func(t *testing.T) { exercise(t, s, process.client(name), nativeProfiles()) })
	}
}

func TestTypeScriptSnippets(t *testing.T) {
	s := suite.Shared(t)
	for _, snippet := range snippets(t, "ts") {
		cmd := node(t, s, "--input-type=module-typescript")
		cmd.Stdin = strings.NewReader(snippet)
		expectDefaultAnswer(t, cmd, snippet)
	}
}

// node prepares the Node.js that $NODE names, where it finds the packages.
func node(t *testing.T, s *suite.Suite, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), cmp.Or(os.Getenv("NODE"), "node"), args...)
	cmd.Env, cmd.Stderr = sdkEnv(t, s), t.Output()
	return cmd
}

// nodeProcess is node/main.ts. One serves all tasks, since the SDKs load slowly.
type nodeProcess struct {
	mu       sync.Mutex
	requests *json.Encoder
	replies  *json.Decoder
}

func startNode(t *testing.T, s *suite.Suite) *nodeProcess {
	t.Helper()
	cmd := node(t, s, "node/main.ts")
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() }) // The test's context has killed it.
	return &nodeProcess{requests: json.NewEncoder(stdin), replies: json.NewDecoder(stdout)}
}

func (p *nodeProcess) client(name string) client {
	return func(_ context.Context, do task, model, prompt string) (string, error) {
		p.mu.Lock()
		defer p.mu.Unlock()
		var reply struct{ Answer, Error string }
		request := map[string]any{"client": name, "task": do, "model": model, "prompt": prompt}
		if err := errors.Join(p.requests.Encode(request), p.replies.Decode(&reply)); err != nil {
			return "", err
		}
		if reply.Error != "" {
			return "", errors.New(reply.Error)
		}
		return reply.Answer, nil
	}
}
