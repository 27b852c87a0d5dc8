//go:build system

package clients

import (
	"context"
	"encoding/json"
	"errors"
	"os/exec"
	"sync"
	"testing"
)

// sdkProcess is node/main.ts or python/main.py. One serves all tasks, since the SDKs load slowly.
type sdkProcess struct {
	mu       sync.Mutex
	requests *json.Encoder
	replies  *json.Decoder
}

func startSDKs(t *testing.T, cmd *exec.Cmd) *sdkProcess {
	t.Helper()
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() }) // The test's context has killed it.
	return &sdkProcess{requests: json.NewEncoder(stdin), replies: json.NewDecoder(stdout)}
}

func (p *sdkProcess) client(name string) client {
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
