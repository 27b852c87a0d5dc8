package responses

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/compat"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/inference"
)

// An ID is one of these and the key of a job. An item's may end in "_" and its place.
const (
	responsePrefix  = "resp_"
	messagePrefix   = "msg_"
	reasoningPrefix = "rs_"
	callPrefix      = "fc_"
)

// archive finds the caller's stored responses.
type archive struct{ service compat.Service }

// savedResponse is a stored response with the request that it answers.
type savedResponse struct {
	compat.StoredCompletion
	request inference.Request
	echo    echo
}

func (a archive) find(ctx context.Context, id string) (compat.StoredCompletion, error) {
	key, ok := strings.CutPrefix(id, responsePrefix)
	if !ok {
		return compat.StoredCompletion{}, notStored(id)
	}
	stored, err := a.service.StoredCompletion(ctx, compat.JobID(key))
	if api.HasCode(err, api.CodeNotFound) {
		return stored, notStored(id)
	}
	return stored, err
}

func (a archive) load(ctx context.Context, id string) (savedResponse, error) {
	var (
		saved savedResponse
		err   error
	)
	if saved.StoredCompletion, err = a.find(ctx, id); err != nil {
		return saved, err
	}
	if err := json.Unmarshal(saved.Echo, &saved.echo); err != nil {
		return saved, fmt.Errorf("reading the settings of %s: %w", id, err)
	}
	saved.request, err = a.service.StoredRequest(ctx, saved.Job.ID)
	return saved, err
}

// notStored does not tell another principal's response from one that never was.
func notStored(id string) *api.Error {
	return api.Errorf(api.CodeNotFound,
		`%.80q is not stored for this token: it is unknown, was deleted, or was created with "store": false`, id)
}
