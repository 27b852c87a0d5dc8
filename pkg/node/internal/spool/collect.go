package spool

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"

	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

// perSpool is one agent's share of a batch, so that a busy one holds up no other.
const perSpool = 32

func (r *Set) stir(agent string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.pending[agent] = true
	r.news.Notify()
}

// Collect waits until a spool has something for the controller, and returns it.
func (r *Set) Collect(ctx context.Context, request nodeproto.Collect) ([]nodeproto.Collected, error) {
	for {
		r.mu.Lock()
		agents, news := slices.Collect(maps.Keys(r.pending)), r.news.Next()
		r.mu.Unlock()
		var batch []nodeproto.Collected
		var idle []string
		for room := nodeproto.MaxBatch; len(agents) > 0 && room >= 2*perSpool; agents = agents[1:] {
			agent, held := agents[0], slices.Contains(request.Held, agents[0])
			found, err := r.look(agent, held)
			switch count := len(found.Messages) + len(found.Reports); {
			case err != nil && !missing(err):
				slog.Warn("cannot read a spool", "agent_id", agent, "error", err)
			case count > 0:
				batch, room = append(batch, found), room-count
			case !held:
				idle = append(idle, agent)
			}
		}
		r.rest(idle, news)
		if len(batch) > 0 {
			return batch, nil
		}
		select {
		case <-news:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// rest forgets spools that were found empty, unless anything has pending since
// news was taken. So a spool with something in it is never forgotten, whichever
// of several overlapping calls is the one whose caller is still there.
func (r *Set) rest(agents []string, news <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	select {
	case <-news:
	default:
		for _, agent := range agents {
			delete(r.pending, agent)
		}
	}
}

func (r *Set) look(agent string, held bool) (nodeproto.Collected, error) {
	found := nodeproto.Collected{Agent: agent}
	err := with(r.current, agent, func(s *Spool) (err error) {
		if found.Reports, err = s.reports(perSpool); err == nil && !held {
			found.Messages, err = s.Outgoing(perSpool)
		}
		return err
	})
	return found, err
}

// Settle files away what the controller has committed.
func (r *Set) Settle(_ context.Context, settlements []nodeproto.Settlement) error {
	var errs []error
	for _, settlement := range settlements {
		errs = append(errs, unlessMissing(with(r.current, settlement.Agent, func(s *Spool) error { return s.settle(settlement) })))
	}
	return errors.Join(errs...)
}
