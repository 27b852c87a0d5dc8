// Package worker is what a provider's warm workers have in common: the contract
// by which a pool drives them, the form in which they get a conversation, their
// process, and the answer that they build.
//
// A worker serves one conversation at a time, and after [Worker.Reset] nothing of it remains.
package worker

import (
	"context"
	"errors"
	"time"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/profiles"
)

// Launcher starts the workers of one profile, on one installation of its CLI. It is safe for concurrent use.
type Launcher interface {
	// Start returns a worker that has passed the sign-in and isolation checks, and is yet to be reset.
	Start(ctx context.Context) (Worker, error)
	// Report returns what the latest start found out, even if it then failed.
	Report() Report
}

// Report describes a CLI as its handshake showed it.
type Report struct {
	// Native is false if the profile asks for the envelope, or the CLI refuses the native features.
	Native bool
	// Billing is empty if the CLI is signed out.
	Billing      string
	Models       []profiles.AccountModel
	DefaultModel string
	Warnings     []string
}

// Worker is a place for one conversation. Only Done may be used while another
// method runs. Errors are *api.Error, or those of the context.
type Worker interface {
	// Reset stops and forgets the conversation, and prepares for one that will
	// probably have the given settings. After an error the worker can only be closed.
	Reset(ctx context.Context, likely Settings) error
	// Prepared says for which settings the worker is ready, and whether it can take no others.
	Prepared() (settings Key, fixed bool)
	// Run answers a whole conversation, on a worker that has just been reset.
	Run(ctx context.Context, conversation Conversation, emit func(inference.Delta)) (inference.Result, error)

	// Holding reports whether the conversation stands just after the last answer.
	Holding() bool
	// Accepts reports whether the model would see these next messages in place as it would by replay.
	Accepts(next []inference.Message) bool
	// Continue answers the held conversation, extended by messages that the worker accepts.
	Continue(ctx context.Context, next []inference.Message, emit func(inference.Delta)) (inference.Result, error)

	// Done is closed once the worker has died or been closed.
	Done() <-chan struct{}
	// Close ends the worker, and returns once it has.
	Close()
}

// Bounds on how long a CLI may take over work of its own, after which it counts as hung.
const (
	// StartTimeout covers the handshake, which may refresh the sign-in.
	StartTimeout = time.Minute
	// ReplyTimeout covers one exchange that does not involve the model.
	ReplyTimeout = 20 * time.Second
)

// Linger is how long a brief step may go on after its caller has left, since a worker that is half set up must be replaced.
const Linger = time.Second

// ErrWorn is the error of resetting a worker that is too old, too large, or in an unknown state.
var ErrWorn = errors.New("the worker is due to be replaced")

// UnstartedError is a worker's own failure before it asked the model, so another worker may take the turn.
type UnstartedError struct{ Err error }

func (e UnstartedError) Error() string { return e.Err.Error() }
func (e UnstartedError) Unwrap() error { return e.Err }
