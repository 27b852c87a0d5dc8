package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/jedib0t/go-pretty/v6/table"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
	"github.com/firefly-bridge/firefly/testing/tui"
)

const (
	deliveryPairs    = 21
	deliveryPatience = time.Minute
	// deliveryGap lets a runtime finish what follows a turn, and keeps within Claude Code's limit on bursts.
	deliveryGap = 600 * time.Millisecond
	// maxDeliveryCost is what Firefly may add, in milliseconds.
	maxDeliveryCost = 50
)

// idleAgent is a real runtime in its terminal, on a service of its own.
type idleAgent struct {
	suite *suite.Suite
	api.Agent
}

// benchmarkDelivery times a direct message from its send to the model request that
// it causes, beside the same text handed to the same idle runtime by its own interface.
func benchmarkDelivery(ctx context.Context, results *report) error {
	var rows []table.Row
	var failures []error
	for _, runtime := range tui.Latest() {
		floor, firefly, err := timeDelivery(ctx, runtime)
		if err != nil {
			failures = append(failures, fmt.Errorf("delivery, %s: %w", runtime, err))
			continue
		}
		rows = append(rows, table.Row{
			runtime, showMillis(median(floor)), showMillis(percentile(floor, 90)), showMillis(median(firefly)), showMillis(percentile(firefly, 90)),
		})
		results.atMost("p50 above "+string(runtime.Adapter)+" alone", "%.1f ms", millis(median(firefly)-median(floor)), maxDeliveryCost)
	}
	printTable(table.Row{"runtime", "alone p50", "p90", "Firefly p50", "p90"}, rows)
	return errors.Join(failures...)
}

func timeDelivery(ctx context.Context, runtime tui.Runtime) (floor, firefly []time.Duration, err error) {
	s, err := suite.Launch(ctx, suite.Options{})
	if err != nil {
		return nil, nil, err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	agent, err := launchIdle(ctx, s, runtime)
	if err != nil {
		return nil, nil, err
	}
	hand, err := agent.ownInterface(ctx)
	if err != nil {
		return nil, nil, err
	}
	// The first pair warms the runtime up.
	for range 1 + deliveryPairs {
		alone, err := agent.time(ctx, hand)
		if err != nil {
			return nil, nil, fmt.Errorf("alone: %w", err)
		}
		sent, err := agent.time(ctx, agent.send)
		if err != nil {
			return nil, nil, fmt.Errorf("through Firefly: %w", err)
		}
		floor, firefly = append(floor, alone), append(firefly, sent)
	}
	return floor[1:], firefly[1:], nil
}

func launchIdle(ctx context.Context, s *suite.Suite, runtime tui.Runtime) (*idleAgent, error) {
	argv, err := runtime.Command(ctx, s.Home)
	if err != nil {
		return nil, err
	}
	workspace := filepath.Join(s.Dir, "work")
	if err := os.Mkdir(workspace, 0o700); err != nil {
		return nil, err
	}
	profile, err := s.Client.AddAgentProfile(ctx, api.AddAgentProfile{Name: "bench", Adapter: runtime.Adapter, Workspace: workspace, Argv: argv})
	if err != nil {
		return nil, err
	}
	run, err := s.Client.CreateBusRun(ctx, api.CreateBusRun{Name: "bench"})
	if err != nil {
		return nil, err
	}
	agent := &idleAgent{suite: s}
	if agent.Agent, err = s.Client.LaunchAgent(ctx, api.LaunchAgent{Profile: profile.ID, Run: run.ID}); err != nil {
		return nil, err
	}
	return agent, agent.settle(ctx)
}

// settle waits until the runtime is ready for a message, and has been idle for a while.
func (a *idleAgent) settle(ctx context.Context) (err error) {
	for deadline := time.Now().Add(deliveryPatience); time.Now().Before(deadline); {
		wasIdle := a.Activity == api.ActivityIdle
		time.Sleep(deliveryGap / 2)
		if a.Agent, err = a.suite.Client.Agent(ctx, a.ID); err != nil {
			return err
		}
		if wasIdle && a.Activity == api.ActivityIdle && a.Direct.State == api.DirectReady {
			return nil
		}
	}
	return fmt.Errorf("the agent is %s and %s, with direct delivery %+v", a.State, a.Activity, a.Direct)
}

func (a *idleAgent) send(ctx context.Context, text string) error {
	_, err := a.suite.Client.SendBusMessage(ctx, a.Run, api.SendBusMessage{Recipients: []string{a.ID}, Text: text, Delivery: api.DeliverDirect})
	return err
}

func (a *idleAgent) time(ctx context.Context, deliver handOver) (time.Duration, error) {
	arrived := make(chan time.Time, 1)
	script := a.suite.Model.ScriptFunc(func(request *scripted.Request) scripted.Reply {
		// One with a schema asks for a title.
		if request.Schema == nil {
			select {
			case arrived <- request.Received:
			default:
			}
		}
		return scripted.Text(answer)
	})
	start := time.Now()
	if err := deliver(ctx, question+" "+script.Marker); err != nil {
		return 0, err
	}
	select {
	case at := <-arrived:
		a.Activity = api.ActivityWorking
		return at.Sub(start), a.settle(ctx)
	case <-time.After(deliveryPatience):
		return 0, errors.New("the message never reached the model")
	case <-ctx.Done():
		return 0, ctx.Err()
	}
}
