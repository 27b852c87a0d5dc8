package compat_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"
)

var update = flag.Bool("update", false, "rewrite the transcripts in testdata")

// TestTranscripts plays each file of testdata. A section named "answer" sets what
// the next jobs do, and one named like "POST /path Header=value" is a request.
// After each request come the job that it admitted, if any, and its reply.
func TestTranscripts(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.txtar")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no transcripts: %v", err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			want, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			var got []byte
			synctest.Test(t, func(t *testing.T) { got = txtar.Format(play(t, txtar.Parse(want))) })
			if *update {
				if err := os.WriteFile(path, got, 0o600); err != nil {
					t.Fatal(err)
				}
			} else if diff := cmp.Diff(string(want), string(got)); diff != "" {
				t.Errorf("the transcript differs; -update rewrites it (-want +got):\n%s", diff)
			}
		})
	}
}

func play(t *testing.T, script *txtar.Archive) *txtar.Archive {
	t.Helper()
	gateway, fake := newGateway()
	played := &txtar.Archive{Comment: script.Comment}
	for _, section := range script.Files {
		switch section.Name {
		case "job", "reply":
		case "answer":
			fake.next = answer{}
			if err := json.Unmarshal(section.Data, &fake.next); err != nil {
				t.Fatal(err)
			}
			played.Files = append(played.Files, section)
		default:
			earlier, reply := len(fake.jobs), httptest.NewRecorder()
			gateway.ServeHTTP(reply, requestOf(t, section))
			played.Files = append(played.Files, section)
			for _, admitted := range fake.jobs[earlier:] {
				played.Files = append(played.Files, txtar.File{Name: "job", Data: describeJob(t, admitted)})
			}
			played.Files = append(played.Files, txtar.File{Name: "reply", Data: describeReply(reply)})
		}
	}
	for _, admitted := range fake.jobs {
		if admitted.waiters != 0 {
			t.Errorf("%s is left with %d waiters", admitted.record.ID, admitted.waiters)
		}
	}
	return played
}

func requestOf(t *testing.T, section txtar.File) *http.Request {
	t.Helper()
	words := strings.Fields(section.Name)
	request := httptest.NewRequestWithContext(t.Context(), words[0], words[1], bytes.NewReader(section.Data))
	for _, header := range words[2:] {
		name, value, _ := strings.Cut(header, "=")
		request.Header.Set(name, value)
	}
	return request
}

// describeJob gives each message a line, and then the rest of the request.
func describeJob(t *testing.T, admitted *job) []byte {
	t.Helper()
	var text bytes.Buffer
	line := func(value any) {
		if err := json.NewEncoder(&text).Encode(value); err != nil {
			t.Fatal(err)
		}
	}
	request := admitted.request
	for _, message := range request.Request.Messages {
		line(message)
	}
	request.Request.Messages = nil
	line(struct {
		Request  any    `json:"request,omitempty"`
		Bridge   any    `json:"bridge,omitempty"`
		Live     bool   `json:"live,omitempty"`
		Retain   bool   `json:"retain,omitempty"`
		Key      string `json:"key,omitempty"`
		SDKRetry bool   `json:"sdk_retry,omitempty"`
	}{request.Request, request.Bridge, request.Live, request.Retain, request.IdempotencyKey, request.SDKRetry})
	return text.Bytes()
}

func describeReply(reply *httptest.ResponseRecorder) []byte {
	text := fmt.Appendf(nil, "%d\n", reply.Code)
	sent := reply.Result().Header
	for _, name := range slices.Sorted(maps.Keys(sent)) {
		if !slices.Contains([]string{"Content-Length", "Cache-Control", "X-Accel-Buffering", "Request-Id", "X-Request-Id"}, name) {
			text = fmt.Appendf(text, "%s: %s\n", name, sent.Get(name))
		}
	}
	return append(text, reply.Body.Bytes()...)
}
