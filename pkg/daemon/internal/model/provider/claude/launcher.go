package claude

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"sync"
	"sync/atomic"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference/worker"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/profiles"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/claude/streamjson"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
)

// Launcher is a [worker.Launcher] whose workers are processes.
type Launcher struct {
	env worker.Environment
	// cannotResume says that a process has failed to start from a file.
	cannotResume atomic.Bool

	mu     sync.Mutex
	report worker.Report
	// checked says that a process has passed the handshake.
	checked bool
}

// NewLauncher returns a launcher that has started nothing yet.
func NewLauncher(env worker.Environment) *Launcher {
	return &Launcher{env: env, report: worker.Report{Native: env.Profile.Mode != config.ModeEnvelope}}
}

// Report returns what the latest handshake showed.
func (l *Launcher) Report() worker.Report {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.report
}

// refusedError says that Claude Code does not take a feature that native mode needs.
type refusedError struct{ error }

// Start starts a process.
func (l *Launcher) Start(ctx context.Context) (worker.Worker, error) {
	s, err := l.start(ctx)
	if refused, ok := errors.AsType[refusedError](err); ok {
		l.mu.Lock()
		l.report.Native = false
		l.report.Warnings = []string{fmt.Sprintf("this version of Claude Code refuses native mode, so the envelope is used: %v", refused)}
		l.mu.Unlock()
		s, err = l.start(ctx)
	}
	if err != nil {
		return nil, err
	}
	return newSeat(s), nil
}

func (l *Launcher) spawn(ctx context.Context, native bool, more ...string) (*session, error) {
	process, err := l.env.Spawn(ctx, append(arguments(native), more...), environment(native))
	if err != nil {
		return nil, err
	}
	return &session{driver: l, link: newLink(process, l.env.Observe), native: native}, nil
}

func (l *Launcher) start(ctx context.Context) (*session, error) {
	l.mu.Lock()
	native, checked := l.report.Native, l.checked
	l.mu.Unlock()
	s, err := l.spawn(ctx, native)
	if err != nil {
		return nil, err
	}
	// The envelope's settings can be given only at initialization, so its process
	// is left waiting for them, once one has passed the checks.
	if !native && checked {
		return s, nil
	}
	err = s.handshake(ctx)
	l.mu.Lock()
	l.checked = err == nil
	l.mu.Unlock()
	if err != nil {
		s.link.close()
		return nil, err
	}
	return s, nil
}

func (s *session) handshake(ctx context.Context) error {
	if err := s.initialize(ctx, worker.Settings{}); err != nil {
		return err
	}
	if !s.native {
		return s.clear(ctx)
	}
	if err := s.tryNative(ctx); err != nil {
		return err
	}
	// Claude Code says which tools the model has only once it gets a message. This one is not sent on.
	s.sent = new(span)
	if err := s.replay(ctx, []streamjson.Input{streamjson.UserMessage(streamjson.TextBlock(noContent))}); err != nil {
		return err
	}
	return s.forget(ctx)
}

// admit checks a process's account, and keeps what it said for the report.
func (l *Launcher) admit(initialized streamjson.Initialized) error {
	billing, err := CheckAccount(initialized.Account, l.env.Profile.AllowAPIBilling, l.env.Installation.SignInAdvice)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.report.Billing, l.report.Models = billing, nil
	for _, model := range initialized.Models {
		if model.Value == defaultModel {
			l.report.DefaultModel = model.ResolvedModel
		}
	}
	for _, model := range initialized.Models {
		if model.Value != defaultModel {
			l.report.Models = append(l.report.Models, profiles.AccountModel{
				ID: cmp.Or(model.ResolvedModel, model.Value), ShortName: model.Value, Default: model.ResolvedModel == l.report.DefaultModel,
				MayCostCredits: creditSigns.MatchString(model.Value + " " + model.Description),
			})
		}
	}
	return err
}

// creditSigns matches a model that some plans bill to credits. Claude Code's list has no field for that.
var creditSigns = regexp.MustCompile(`(?i)fable|\[1m\]|credit|extra usage`)
