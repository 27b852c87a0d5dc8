package responses

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/edge/compat"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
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

// storedResponse is a job that was created as a stored response.
type storedResponse struct {
	compat.StoredCompletion
	echo echo
}

// savedResponse is a stored response with the request that it answers.
type savedResponse struct {
	storedResponse
	request inference.Request
}

func (a archive) find(ctx context.Context, id string) (storedResponse, error) {
	key, ok := strings.CutPrefix(id, responsePrefix)
	if !ok {
		return storedResponse{}, notStored(id)
	}
	completion, err := a.service.StoredCompletion(ctx, compat.JobID(key))
	// Another format's job has no settings of ours.
	if api.HasCode(err, api.CodeNotFound) || err == nil && len(completion.Echo) == 0 {
		err = notStored(id)
	}
	if err != nil {
		return storedResponse{}, err
	}
	stored := storedResponse{StoredCompletion: completion}
	if err := json.Unmarshal(completion.Echo, &stored.echo); err != nil {
		return stored, fmt.Errorf("reading the settings of %s: %w", id, err)
	}
	return stored, nil
}

func (a archive) load(ctx context.Context, id string) (savedResponse, error) {
	stored, err := a.find(ctx, id)
	if err != nil {
		return savedResponse{}, err
	}
	request, err := a.service.StoredRequest(ctx, stored.Job.ID)
	return savedResponse{storedResponse: stored, request: request}, err
}

// notStored does not tell another principal's response from one that never was.
func notStored(id string) *api.Error {
	return api.Errorf(api.CodeNotFound,
		`%.80q is not stored for this token: it is unknown, was deleted, or was created with "store": false`, id)
}
