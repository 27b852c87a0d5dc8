package engine_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"image"
	"image/png"
	"slices"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference/engine"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/testing/assert"
)

func picture(t *testing.T) []byte {
	t.Helper()
	var file bytes.Buffer
	if err := png.Encode(&file, image.NewGray(image.Rect(0, 0, 8, 8))); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func showing(data []byte) inference.Message {
	return inference.Message{Role: inference.RoleUser, Parts: []inference.Part{{Image: &inference.Image{MediaType: "image/jpeg", Data: data}}}}
}

func TestBadRequestIsRefusedBeforeAdmission(t *testing.T) {
	type request = inference.Request
	calling := inference.Message{Role: inference.RoleAssistant, Calls: []inference.Call{call("add", "{}")}}
	result := inference.Message{Role: inference.RoleTool, CallID: "c1"}
	history := func(messages ...inference.Message) func(*request) {
		return func(r *request) { r.Messages = messages }
	}
	for _, c := range []struct {
		change func(*request)
		code   api.Code
		part   string
	}{
		{history(), api.CodeInvalidRequest, "no messages"},
		{history(slices.Repeat(chat().Messages, 10_001)...), api.CodeLimitExceeded, "limits.messages"},
		{history(user("hi"), result), api.CodeInvalidRequest, "no such call"},
		{history(user("hi"), calling, result, result), api.CodeInvalidRequest, "no such call"},
		{history(user("hi"), calling, user("well?")), api.CodeInvalidRequest, `"c1" has no result`},
		{history(user("hi"), calling), api.CodeInvalidRequest, `"c1" has no result`},
		{history(showing([]byte("hello"))), api.CodeInvalidRequest, "image 1 cannot be read"},
		{history(showing(picture(t)), showing(picture(t)[:45])), api.CodeInvalidRequest, "image 2 cannot be read"},
		{func(r *request) { r.Functions = make([]inference.Function, 513) }, api.CodeLimitExceeded, "limits.functions"},
		{func(r *request) { r.Functions[0].Name = "a b" }, api.CodeInvalidRequest, `"a b"`},
		{func(r *request) { r.Functions[0].Name = "sub" }, api.CodeInvalidRequest, "declared twice"},
		{func(r *request) { r.Functions[1].Parameters = []byte(`{"type":"text"}`) }, api.CodeInvalidSchema, `"sub"`},
		{func(r *request) { r.Functions[1].Parameters = []byte(`{"type":"array"}`) }, api.CodeInvalidSchema, `must be "object"`},
		{func(r *request) { r.ToolChoice.Names = []string{"mul"} }, api.CodeInvalidRequest, `"mul"`},
		{func(r *request) { r.ToolChoice.Mode, r.Functions = inference.ChoiceRequired, nil }, api.CodeInvalidRequest, "no tools"},
		{func(r *request) { r.Format = &inference.Format{Schema: []byte(`{"$ref":"#/no"}`)} }, api.CodeInvalidSchema, "output schema"},
		{func(r *request) { r.Effort = "great" }, api.CodeInvalidRequest, `"great"`},
		{func(r *request) { r.Stop = []string{strings.Repeat("x", 1025)} }, api.CodeInvalidRequest, "stop sequences"},
	} {
		req := withFunctions()
		c.change(&req)
		_, err := engine.Prepare(req, config.Default().Limits)
		assert.Refused(t, err, c.code, c.part)
	}
}

func TestRequestIsMendedForTheProviderAndNotModified(t *testing.T) {
	req := inference.Request{Messages: []inference.Message{showing(picture(t))}, Functions: []inference.Function{{Name: "now"}}}
	backend := answers(says("", call("now", "")))
	result, _ := stream(t, req, backend)
	turn := backend.turns[0]
	if sent, given := turn.Messages[0].Parts[0].Image, req.Messages[0].Parts[0].Image; sent.MediaType != "image/png" || given.MediaType != "image/jpeg" {
		t.Errorf("sent %s, and left the request with %s", sent.MediaType, given.MediaType)
	}
	if got := string(turn.Functions[0].Parameters); got != `{"type":"object","properties":{}}` || result.Calls[0].Arguments != "{}" {
		t.Errorf("offered %s, and called with %q", got, result.Calls[0].Arguments)
	}
}

func BenchmarkRequest(b *testing.B) {
	for _, size := range []struct{ messages, functions int }{{1, 0}, {500, 0}, {5000, 0}, {1, 128}} {
		req := inference.Request{Messages: slices.Repeat([]inference.Message{user(strings.Repeat("word ", 400))}, size.messages)}
		for i := range size.functions {
			req.Functions = append(req.Functions, inference.Function{Name: fmt.Sprint("f", i), Parameters: json.RawMessage(numberSchema)})
		}
		for mode, reply := range map[string]string{"native": "ok", "envelope": `{"text":"ok","calls":[]}`} {
			b.Run(fmt.Sprintf("%s/%d messages/%d functions", mode, size.messages, size.functions), func(b *testing.B) {
				for b.Loop() {
					stream(b, req, &script{envelopeOnly: mode == "envelope", answers: []inference.Result{says(reply)}})
				}
			})
		}
	}
}
