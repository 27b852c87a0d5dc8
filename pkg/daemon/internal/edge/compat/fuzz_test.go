package compat_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference/engine"
	"github.com/firefly-bridge/firefly/testing/mangle"
)

func FuzzChatRequest(f *testing.F)      { fuzzRequests(f, "chat", "/v1/chat/completions") }
func FuzzResponsesRequest(f *testing.F) { fuzzRequests(f, "responses", "/v1/responses") }
func FuzzMessagesRequest(f *testing.F)  { fuzzRequests(f, "messages", "/v1/messages") }

// fuzzRequests checks that any body is served or refused as the caller's fault, and that what is admitted can be stored.
func fuzzRequests(f *testing.F, format, path string) {
	transcript, err := txtar.ParseFile("testdata/" + format + "_requests.txtar")
	if err != nil {
		f.Fatal(err)
	}
	for _, section := range transcript.Files {
		if strings.HasPrefix(section.Name, "POST ") {
			mangle.Seed(f, string(section.Data))
		}
	}
	f.Fuzz(func(t *testing.T, body string, edits []byte) {
		body = mangle.JSON(body, edits)
		gateway, fake := newGateway()
		reply := post(gateway, path, body)
		streams := strings.HasPrefix(reply.Header().Get("Content-Type"), "text/event-stream")
		if reply.Code >= http.StatusInternalServerError || !streams && !json.Valid(reply.Body.Bytes()) {
			t.Fatalf("%s\ngave %d %s", body, reply.Code, reply.Body)
		}
		for _, admitted := range fake.jobs {
			if _, err := engine.Prepare(admitted.request.Request, fake.limits); err != nil && api.AsError(err).Type.HTTPStatus() >= http.StatusInternalServerError {
				t.Errorf("%s\ngave %v", body, err)
			}
			if _, err := json.Marshal(admitted.request); err != nil || admitted.waiters != 0 {
				t.Errorf("%s\nleaves %d waiters, and storing it gives %v", body, admitted.waiters, err)
			}
		}
	})
}
