package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/client"
)

// service is a running firefly serve.
type service struct {
	cmd    *exec.Cmd
	ended  chan error
	output heldOutput
	client *client.Client
	status api.Status
}

// serve starts the service, which ends with ctx, and waits until it answers.
func serve(ctx context.Context, opts options, env []string) (*service, error) {
	s := &service{ended: make(chan error, 1)}
	s.cmd = exec.CommandContext(ctx, filepath.Join(opts.bin, "firefly"), "serve")
	if opts.listen != "" {
		s.cmd.Args = append(s.cmd.Args, "--listen", opts.listen)
	}
	s.cmd.Env, s.cmd.Stdout, s.cmd.Stderr = env, &s.output, &s.output
	// In its own group it gets one signal for a Ctrl-C, not two.
	s.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}
	s.cmd.Cancel = func() error { return s.cmd.Process.Signal(syscall.SIGTERM) }
	if err := s.cmd.Start(); err != nil {
		return nil, err
	}
	go func() { s.ended <- s.cmd.Wait() }()
	for s.connect(ctx) != nil {
		select {
		case err := <-s.ended:
			return nil, fmt.Errorf("firefly serve ended (%w):\n%s", err, &s.output.held)
		case <-time.After(50 * time.Millisecond):
		}
	}
	return s, nil
}

func (s *service) connect(ctx context.Context) (err error) {
	if s.client, err = client.DialLocal(ctx); err == nil {
		s.status, err = s.client.Status(ctx)
	}
	return err
}

func (s *service) stop() error {
	s.client.Close()
	return errors.Join(s.cmd.Cancel(), <-s.ended)
}

// heldOutput keeps back what a service prints while it starts, which matters
// only if it fails to.
type heldOutput struct {
	mu       sync.Mutex
	held     bytes.Buffer
	released bool
}

func (o *heldOutput) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.released {
		return os.Stderr.Write(p)
	}
	return o.held.Write(p)
}

func (o *heldOutput) release() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.released = true
}
