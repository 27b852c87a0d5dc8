package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/firefly-bridge/firefly/testing/procs"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

const (
	question = "Say hello in one line."
	// answer is what the model says, and what every contender must return.
	answer = "Hello there."
	// secondProfile gives a contender workers of its own, once it is used.
	secondProfile = "second"
	// loopFunction is called by the model whenever a request offers it.
	loopFunction = "next_step"
)

// rig is a running Firefly with one CLI and its default settings.
type rig struct {
	options
	*report
	provider scripted.Provider
	// bin holds the programs, if they are not those of the present build.
	bin string

	suite   *suite.Suite
	firefly *gateway
	// workerArgs and workerEnv strip Firefly's worker of tools and prompts. The
	// other contenders get them too, so that they have no more to do than it has.
	workerArgs, workerEnv []string
	// last is the latest request that reached the model.
	last atomic.Pointer[scripted.Request]
}

func (r *rig) start(ctx context.Context) (err error) {
	r.suite, err = suite.Launch(ctx, suite.Options{
		Config:    fmt.Sprintf("[profiles.%s]\nprovider = %q", secondProfile, r.provider),
		Providers: []scripted.Provider{r.provider},
		Bin:       r.bin,
		Model:     scripted.Options{Default: r.reply, Forget: true},
	})
	if err != nil {
		return err
	}
	token, err := r.suite.Client.DefaultToken(ctx)
	if err == nil {
		r.firefly = newGateway(r.suite.URL, token.Secret, "bridge/"+string(r.provider))
		_, err = r.firefly.ask(ctx)
	}
	if err == nil {
		err = r.copyWorker()
	}
	if err != nil {
		return errors.Join(err, r.close())
	}
	return nil
}

func (r *rig) copyWorker() error {
	_, workers := r.service()
	for _, worker := range workers {
		// What comes before either word is the wrapper's.
		if i := max(slices.Index(worker.Args, "app-server"), slices.Index(worker.Args, "-p")); i >= 0 {
			r.workerArgs, r.workerEnv = worker.Args[i:], worker.Env()
			return nil
		}
	}
	return errors.New("the service has no worker to take the settings from")
}

func (r *rig) close() error { return r.suite.Close() }

func (r *rig) reply(req *scripted.Request) scripted.Reply {
	r.last.Store(req)
	if slices.Contains(req.ToolNames(), loopFunction) {
		return scripted.Call(loopFunction, "{}")
	}
	return scripted.Text(strings.SplitAfter(answer, " ")...)
}

// service lists Firefly's own programs, and the workers below them.
func (r *rig) service() (own, workers []procs.Process) {
	below := map[int]bool{}
	for _, p := range r.suite.Processes() {
		isOwn := strings.HasPrefix(p.Name(), "firefly")
		below[p.PID] = isOwn || below[p.Parent]
		if isOwn {
			own = append(own, p)
		} else if below[p.PID] && !p.Zombie {
			workers = append(workers, p)
		}
	}
	return own, workers
}

func (r *rig) daemon() (procs.Process, error) {
	own, _ := r.service()
	for _, p := range own {
		if p.Name() == string(suite.Daemon) {
			return p, nil
		}
	}
	return procs.Process{}, errors.New("the daemon is not running")
}
