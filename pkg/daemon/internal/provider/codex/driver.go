package codex

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/inference"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/inference/worker"
	"github.com/firefly-bridge/firefly/pkg/internal/buildinfo"
	"github.com/firefly-bridge/firefly/pkg/internal/codexrpc"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
)

// Driver is a [worker.Driver] whose workers are threads, all on one app-server until that is worn or dies.
type Driver struct {
	env    worker.Environment
	report atomic.Pointer[worker.Report]

	launching sync.Mutex
	current   *server
}

// NewDriver returns a driver that has started nothing yet.
func NewDriver(env worker.Environment) *Driver {
	d := &Driver{env: env}
	d.report.Store(&worker.Report{})
	return d
}

// Report returns what the latest handshake showed.
func (d *Driver) Report() worker.Report { return *d.report.Load() }

// Start returns a place on the app-server, which it launches if need be.
func (d *Driver) Start(ctx context.Context) (worker.Worker, error) {
	d.launching.Lock()
	defer d.launching.Unlock()
	if d.current == nil || !d.current.join() {
		s, err := d.launch(ctx)
		if err != nil {
			return nil, err
		}
		d.current = s
	}
	return newSeat(d.current), nil
}

// refusedError says that Codex does not take a feature that native mode needs.
type refusedError struct{ error }

func (d *Driver) launch(ctx context.Context) (*server, error) {
	if d.env.Installation.ModelCatalog == "" {
		return nil, api.Errorf(api.CodeIsolationFailed,
			"Codex would keep tools of its own, since its model catalog could not be read; see `firefly doctor`, and upgrade Codex")
	}
	report := worker.Report{Native: d.env.Profile.Mode != config.ModeEnvelope}
	defer d.report.Store(&report)
	s, err := d.launchAs(ctx, &report)
	if refused, ok := errors.AsType[refusedError](err); ok {
		report = worker.Report{Warnings: []string{fmt.Sprintf("this version of Codex refuses native mode, so the envelope is used: %v", refused)}}
		return d.launchAs(ctx, &report)
	}
	return s, err
}

func (d *Driver) launchAs(ctx context.Context, report *worker.Report) (*server, error) {
	process, err := d.env.Spawn(ctx, serverArgs(d.env.Installation.ModelCatalog), []string{"NO_COLOR=1"})
	if err != nil {
		return nil, err
	}
	s := newServer(d.env, process, report.Native)
	if err := s.handshake(ctx, report); err != nil {
		s.leave()
		return nil, err
	}
	s.tasks.Go(func() { s.readLimits(s.life) })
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
	return CheckAccount(result.Account, s.env.Profile.AllowAPIBilling)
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
			if !model.Hidden {
				report.Models = append(report.Models, model.ID)
			}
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
