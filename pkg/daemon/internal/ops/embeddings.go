package ops

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"net/url"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
)

// Embed passes a request for embeddings on to the owner's server, and returns its answer,
// which the caller must close. Nothing of the caller's goes with it but the body.
func (o *Ops) Embed(ctx context.Context, body []byte) (*http.Response, error) {
	caller, address := auth.Caller(ctx), o.deps.Settings().EmbeddingsURL
	if err := caller.Require(api.ScopeInfer); err != nil {
		return nil, err
	}
	if address == "" {
		return nil, api.Errorf(api.CodeUnsupportedEndpoint, "the CLIs make no embeddings; "+
			"set embeddings_url in config.toml to a server that does, such as a local Ollama, then run `firefly reload`")
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	err = o.deps.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		_, err := audit.Append(ctx, tx, audit.Entry{Kind: "embeddings.request", Actor: caller.ID, Detail: map[string]int{"bytes": len(body)}})
		return err
	})
	if err != nil {
		return nil, err
	}
	// The owner has named one server, so the text goes to no other.
	server := http.Client{
		Timeout:       time.Duration(o.Limits().InferenceTimeout),
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	response, err := server.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok { // whose own message has the address, perhaps with a key
		return nil, api.Errorf(api.CodeProviderUnreachable, "the server in embeddings_url does not answer (%v); start it, or correct that key", failure.Err)
	}
	return response, err
}
