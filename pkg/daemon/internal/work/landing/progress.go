package landing

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"time"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/landing/internal/db"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

// progress is how far a queue has come. Its JSON form is stored.
type progress struct {
	// Stack is the work being dealt with, and Members has the place in the queue of each of its layers.
	Stack   *nodeproto.Stack `json:"stack,omitempty"`
	Members map[string]int64 `json:"members,omitempty"`
	Kinds   map[string]Kind  `json:"kinds,omitempty"`
	// Verdicts are by tree, and hold for the plan with this digest. They outlast a stack, whose trees the next one often has.
	Plan     string             `json:"plan,omitempty"`
	Verdicts map[string]verdict `json:"verdicts,omitempty"`
	Trial    *trial             `json:"trial,omitempty"`
	// Sealed says that all of the stack has passed, and that its commits are the ones to land.
	Sealed bool `json:"sealed,omitempty"`
	// Blocked says that the sealed stack waits for its checkout. The branch is not moved until that is cleared, so work can be withdrawn.
	Blocked bool `json:"blocked,omitempty"`
}

// verdict is what a check made of a tree. Message and Report say why it failed, to a person and to an agent.
type verdict struct {
	Passed  bool   `json:"passed,omitempty"`
	Message string `json:"message,omitempty"`
	Report  string `json:"report,omitempty"`
}

// trial is a run of the check on the lowest layers of the stack.
type trial struct {
	// ID owns its workers.
	ID     string `json:"id"`
	Layers int    `json:"layers"`
	// Folder and Since are set once the files are laid out.
	Folder nodeproto.Workspace `json:"folder,omitzero"`
	Since  time.Time           `json:"since,omitzero"`
}

// at returns the commit and the tree with some layers on the tip.
func (p *progress) at(layers int) (commit, tree string) {
	if layers == 0 {
		return p.Stack.Tip, p.Stack.TipTree
	}
	return p.Stack.Layers[layers-1].Commit, p.Stack.Layers[layers-1].Tree
}

func (p *progress) verdictAt(layers int) (verdict, bool) {
	_, tree := p.at(layers)
	found, known := p.Verdicts[tree]
	return found, known
}

func (p *progress) outcomes() []outcome {
	outcomes := make([]outcome, len(p.Stack.Layers)+1)
	for n := range outcomes {
		if found, known := p.verdictAt(n); found.Passed {
			outcomes[n] = passed
		} else if known {
			outcomes[n] = failed
		}
	}
	return outcomes
}

// restack begins on a new stack, and keeps the verdicts that bear on it.
func (p *progress) restack(stack nodeproto.Stack, plan string) {
	earlier := *p
	*p = progress{Stack: &stack, Members: map[string]int64{}, Kinds: map[string]Kind{}, Plan: plan, Verdicts: map[string]verdict{}}
	for n := range len(stack.Layers) + 1 {
		_, tree := p.at(n)
		if found, known := earlier.Verdicts[tree]; known && earlier.Plan == plan {
			p.Verdicts[tree] = found
		}
	}
}

func (p *progress) dropStack() { p.Stack, p.Members, p.Sealed, p.Blocked = nil, nil, false, false }

func loadProgress(ctx context.Context, tx *store.Tx, queue string) (p progress, _ error) {
	detail, err := db.New(tx).GetProgress(ctx, queue)
	if errors.Is(err, sql.ErrNoRows) {
		return p, nil
	} else if err != nil {
		return p, err
	}
	return p, json.Unmarshal([]byte(detail), &p)
}

// Trials lists the owners of the workers that the queues have.
func Trials(ctx context.Context, tx *store.Tx) (owners []string, _ error) {
	queues, err := db.New(tx).ListQueues(ctx)
	for _, queue := range queues {
		p, err := loadProgress(ctx, tx, queue)
		if err != nil {
			return nil, err
		}
		if p.Trial != nil {
			owners = append(owners, p.Trial.ID)
		}
	}
	return owners, err
}
