package codex

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference/worker"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/profiles"
	"github.com/firefly-bridge/firefly/pkg/internal/buildinfo"
	"github.com/firefly-bridge/firefly/pkg/internal/codexrpc"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
)

// Launcher is a [worker.Launcher] whose workers are threads, all on one app-server until that is worn or dies.
type Launcher struct {
	env    worker.Environment
	report atomic.Pointer[worker.Report]

	launching sync.Mutex
	current   *server
}

// NewLauncher returns a launcher that has started nothing yet.
func NewLauncher(env worker.Environment) *Launcher {
	l := &Launcher{env: env}
	l.report.Store(&worker.Report{})
	return l
}

// Report returns what the latest handshake showed.
func (l *Launcher) Report() worker.Report { return *l.report.Load() }

// Start returns a place on the app-server, which it launches if need be.
func (l *Launcher) Start(ctx context.Context) (worker.Worker, error) {
	l.launching.Lock()
	defer l.launching.Unlock()
	if l.current == nil || !l.current.join() {
		s, err := l.launch(ctx)
		if err != nil {
			return nil, err
		}
		l.current = s
	}
	return newSeat(l.current), nil
}

// refusedError says that Codex does not take a feature that native mode needs.
type refusedError struct{ error }

func (l *Launcher) launch(ctx context.Context) (*server, error) {
	if l.env.Installation.ModelCatalog == "" {
		return nil, api.Errorf(api.CodeIsolationFailed,
			"Codex would keep tools of its own, since its model catalog could not be read; see `firefly doctor`, and upgrade Codex")
	}
	if err := l.env.RenewSignIn(ctx); err != nil {
		return nil, err
	}
	report := worker.Report{Native: l.env.Profile.Mode != config.ModeEnvelope}
	defer l.report.Store(&report)
	s, err := l.launchAs(ctx, &report)
	if refused, ok := errors.AsType[refusedError](err); ok {
		report = worker.Report{Warnings: []string{fmt.Sprintf("this version of Codex refuses native mode, so the envelope is used: %v", refused)}}
		return l.launchAs(ctx, &report)
	}
	return s, err
}

func (l *Launcher) launchAs(ctx context.Context, report *worker.Report) (*server, error) {
	process, err := l.env.Spawn(ctx, serverArgs(l.env.Installation.ModelCatalog), []string{"NO_COLOR=1"})
	if err != nil {
		return nil, err
	}
	s := newServer(l.env, process, report.Native)
	if err := s.handshake(ctx, report); err != nil {
		s.leave()
		return nil, err
	}
	s.tasks.Go(func() {
		defer close(s.limitsKnown)
		s.readLimits(s.life)
	})
	return s, nil
}

func (s *server) handshake(ctx context.Context, report *worker.Report) error {
	err := s.callWithin(ctx, worker.StartTimeout, codexrpc.MethodInitialize, codexrpc.InitializeParams{
		ClientInfo: codexrpc.ClientInfo{Name: "firefly", Version: buildinfo.Version},
		Capabilities: codexrpc.Capabilities{
			ExperimentalAPI: s.native,
			OptOut:          []string{"thread/started", "thread/status/changed", "thread/closed", "serverRequest/resolved"},
		},
	}, nil)
	if err != nil {
		return s.asRefusal(err)
	}
	if err := s.conn.Notify(ctx, codexrpc.MethodInitialized); err != nil {
		return s.failure()
	}
	if report.Billing, err = s.checkAccount(ctx); err != nil {
		return err
	}
	if err := s.listModels(ctx, report); err != nil {
		return err
	}
	var settings codexrpc.ConfigResult
	if err := s.call(ctx, codexrpc.MethodConfigRead, struct{}{}, &settings); err != nil {
		return err
	}
	s.baseURL = settings.Config.BaseURL
	// Besides the native features, this tries the settings: any warning comes before the thread does.
	if err := s.tryThread(ctx); err != nil {
		return s.asRefusal(err)
	}
	return s.breach()
}

func (s *server) asRefusal(err error) error {
	if _, refused := errors.AsType[*codexrpc.Error](err); refused && s.native {
		return refusedError{err}
	}
	return err
}

func (s *server) checkAccount(ctx context.Context) (billing string, err error) {
	var result codexrpc.AccountResult
	err = s.callWithin(ctx, worker.StartTimeout, codexrpc.MethodAccountRead, struct{}{}, &result)
	if refusal, ok := errors.AsType[*codexrpc.Error](err); ok {
		return "", AccountUnchecked(refusal.Message)
	}
	if err != nil {
		return "", err
	}
	return CheckAccount(result.Account, s.env.Profile.AllowAPIBilling, s.env.Installation.SignInAdvice)
}

func (s *server) listModels(ctx context.Context, report *worker.Report) error {
	params := codexrpc.ModelListParams{IncludeHidden: true}
	for more := true; more; more = params.Cursor != "" {
		var page codexrpc.ModelListResult
		if err := s.call(ctx, codexrpc.MethodModelList, params, &page); err != nil {
			return err
		}
		for _, model := range page.Data {
			for _, option := range model.Efforts {
				s.efforts[model.ID] = append(s.efforts[model.ID], option.Effort)
			}
			report.Models = append(report.Models, profiles.AccountModel{
				ID: model.ID, Default: model.IsDefault, Hidden: model.Hidden, ContextWindow: s.env.Installation.ContextWindows[model.ID],
			})
			if model.IsDefault {
				s.defaultModel, report.DefaultModel = model.ID, model.ID
			}
		}
		params.Cursor = page.NextCursor
	}
	return nil
}

func (s *server) tryThread(ctx context.Context) error {
	t, err := s.startThread(ctx, worker.Settings{Functions: []inference.Function{{Name: "probe"}}})
	if err != nil {
		return err
	}
	defer t.end(ctx)
	if !s.native {
		return nil
	}
	return t.inject(ctx, []inference.Message{inference.TextMessage(inference.RoleUser, "probe")})
}
