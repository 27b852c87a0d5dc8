package console

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/testing/assert"
)

func fetch(t *testing.T, path string, header http.Header) *httptest.ResponseRecorder {
	t.Helper()
	request, response := httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil), httptest.NewRecorder()
	request.Header = header
	With(nil, http.NotFoundHandler()).ServeHTTP(response, request)
	return response
}

func TestEveryFileIsServedPlainOrCompressedAndOnlyOnce(t *testing.T) {
	entries, err := files.ReadDir("dist")
	assert.NoError(t, err)
	for _, entry := range entries {
		path := "/console/" + entry.Name()
		plain := fetch(t, path, nil)
		if plain.Code != http.StatusOK || plain.Header().Get("Content-Type") == "" {
			t.Fatalf("%s: got %d %v, want 200 and a media type", path, plain.Code, plain.Header())
		}
		unpacker, err := gzip.NewReader(fetch(t, path, http.Header{"Accept-Encoding": {"gzip, br"}}).Body)
		assert.NoError(t, err)
		if unpacked, err := io.ReadAll(unpacker); err != nil || !bytes.Equal(unpacked, plain.Body.Bytes()) {
			t.Errorf("%s differs when it is compressed: %v", path, err)
		}
		if again := fetch(t, path, http.Header{"If-None-Match": {plain.Header().Get("ETag")}}); again.Code != http.StatusNotModified {
			t.Errorf("%s: a current copy got %d, want 304", path, again.Code)
		}
	}
	if missing := fetch(t, "/console/missing.js", nil); missing.Code != http.StatusNotFound {
		t.Errorf("a missing file got %d, want 404", missing.Code)
	}
}

func TestPagePolicyAllowsNothingInline(t *testing.T) {
	got := fetch(t, "/", nil).Header().Get("Content-Security-Policy")
	assert.Mentions(t, got, "default-src 'none'", "frame-ancestors 'none'")
	if strings.Contains(got, "unsafe") {
		t.Errorf("the policy is %q", got)
	}
}
