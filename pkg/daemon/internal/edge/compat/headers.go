package compat

import (
	"net/http"
	"strconv"

	"github.com/firefly-bridge/firefly/pkg/api"
)

const (
	// The official SDKs obey the first of these, and number their tries in the second.
	headerShouldRetry = "X-Should-Retry"
	headerRetryCount  = "X-Stainless-Retry-Count"
)

// nameJob also sets the headers in which the SDKs look for a request's ID.
func nameJob(header http.Header, jobID string) {
	header.Set(api.HeaderJobID, jobID)
	header.Set("X-Request-Id", jobID)
	header.Set("Request-Id", jobID)
}

func markedAsRetry(r *http.Request) bool {
	count, err := strconv.Atoi(r.Header.Get(headerRetryCount))
	return err == nil && count > 0
}

// nameAnswerer sets the headers that a fallback may have changed.
func nameAnswerer(set func(name, value string), completion Waiter) {
	set(api.HeaderProfile, completion.Profile())
	set(api.HeaderModel, completion.Model())
}
