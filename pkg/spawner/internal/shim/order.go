package shim

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net"
	"os"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/spawnerproto"
	"github.com/firefly-bridge/firefly/pkg/internal/transport"
	"github.com/firefly-bridge/firefly/pkg/spawner/internal/cgroup"
	"github.com/firefly-bridge/firefly/pkg/spawner/internal/spool"
)

// startTimeout is reached only by a shim that is stuck, as on a dead network mount.
const startTimeout = time.Minute

// order is the first message on a shim's control socket. It goes there, and not in
// arguments or a file, because the environment may hold secrets.
type order struct {
	Spec   spawnerproto.Spec `json:"spec"`
	Cgroup cgroup.Group      `json:"cgroup"`
	Marker string            `json:"marker"`
	// Spool is empty for an attached worker.
	Spool spool.Dir `json:"spool"`
}

// receipt answers an order. For an attached worker, its exit follows.
type receipt struct {
	Error *api.Error `json:"error"`
}

// DiedError says that a shim died before it answered its order. Only its spool knows whether the worker began.
type DiedError struct{ error }

func (e DiedError) Unwrap() error { return e.error }

func newOrder(place cgroup.Place, request spawnerproto.StartRequest, dir spool.Dir) order {
	if !place.Enforces(request.Spec.Limits) {
		slog.Warn("a worker runs without some of its limits, as their cgroup controllers are not delegated; see `firefly doctor`", "worker", request.ID)
	}
	unique := request.ID + "." + rand.Text()[:10]
	return order{Spec: request.Spec, Cgroup: place.Worker("worker-" + unique), Marker: markerVariable + "=" + unique, Spool: dir}
}

// send returns once the worker has started, or with why it has not.
func (o order) send(control net.Conn, replies *json.Decoder) error {
	var answer receipt
	_ = control.SetDeadline(time.Now().Add(startTimeout))
	err := json.NewEncoder(control).Encode(o)
	if err == nil {
		err = replies.Decode(&answer)
	}
	if err != nil {
		failure := api.Errorf(api.CodeWorkerFailed, "the shim of %s failed while starting it: %v", o.Spec.Argv[0], err)
		if errors.Is(err, os.ErrDeadlineExceeded) {
			return failure
		}
		return DiedError{failure}
	}
	if answer.Error != nil {
		return answer.Error
	}
	return control.SetDeadline(time.Time{})
}

// acknowledge tells the spawner whether the worker started. If the spawner has
// died, an attached shim sees the EOF, and a spooled one is found by its socket.
func acknowledge(control io.Writer, err error) {
	var answer receipt
	if known, ok := errors.AsType[*api.Error](transport.ExplainFullDisk(err)); ok {
		answer.Error = known
	} else if err != nil {
		answer.Error = api.Errorf(api.CodeWorkerFailed, "start a worker: %v", err)
	}
	_ = json.NewEncoder(control).Encode(answer)
}
