package claude

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/inference/worker"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/provider/claude/streamjson"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
)

// Driver is a [worker.Driver] whose workers are processes.
type Driver struct {
	env worker.Environment

	mu     sync.Mutex
	report worker.Report
	// checked says that a process has passed the handshake.
	checked bool
}

// NewDriver returns a driver that has started nothing yet.
func NewDriver(env worker.Environment) *Driver {
	return &Driver{env: env, report: worker.Report{Native: env.Profile.Mode != config.ModeEnvelope}}
}

// Report returns what the latest handshake showed.
func (d *Driver) Report() worker.Report {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.report
}

// refusedError says that Claude Code does not take a feature that native mode needs.
type refusedError struct{ error }

// Start starts a process.
func (d *Driver) Start(ctx context.Context) (worker.Worker, error) {
	s, err := d.start(ctx)
	if refused, ok := errors.AsType[refusedError](err); ok {
		d.mu.Lock()
		d.report.Native = false
		d.report.Warnings = []string{fmt.Sprintf("this version of Claude Code refuses native mode, so the envelope is used: %v", refused)}
		d.mu.Unlock()
		s, err = d.start(ctx)
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (d *Driver) start(ctx context.Context) (*session, error) {
	d.mu.Lock()
	native, checked := d.report.Native, d.checked
	d.mu.Unlock()
	process, err := d.env.Spawn(ctx, arguments(native), environment(native))
	if err != nil {
		return nil, err
	}
	s := &session{driver: d, link: newLink(process, d.env.Observe), native: native}
	// The envelope's settings can be given only at initialization, so its process
	// is left waiting for them, once one has passed the checks.
	if !native && checked {
		return s, nil
	}
	err = s.handshake(ctx)
	d.mu.Lock()
	d.checked = err == nil
	d.mu.Unlock()
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *session) handshake(ctx context.Context) error {
	if err := s.initialize(ctx, worker.Settings{}); err != nil {
		return err
	}
	if s.native {
		if err := s.tryNative(ctx); err != nil {
			return err
		}
	}
	// The record of a /clear opens every later conversation. With it in the first too, all share a cached prefix.
	return s.clear(ctx)
}

// admit checks a process's account, and keeps what it said for the report.
func (d *Driver) admit(initialized streamjson.Initialized) error {
	billing, err := CheckAccount(initialized.Account, d.env.Profile.AllowAPIBilling)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.report.Billing, d.report.Models = billing, nil
	for _, model := range initialized.Models {
		if model.Value == defaultModel {
			d.report.DefaultModel = model.ResolvedModel
		} else {
			d.report.Models = append(d.report.Models, model.Value)
		}
	}
	return err
}
