package idempotency_test

import (
	"testing"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/idempotency"
	"github.com/firefly-bridge/firefly/testing/assert"
)

type check struct {
	Command string `json:"command"`
	Tries   int    `json:"tries"`
}

// laterJob is a request as a later release might have it, with no omitempty on what it adds.
type laterJob struct {
	Urgent bool `json:"urgent"`
	api.SubmitJob
	Budget *int             `json:"budget"`
	Due    time.Time        `json:"due"`
	First  check            `json:"first"`
	Checks []check          `json:"checks"`
	ByName map[string]check `json:"by_name"`
}

// The test of each operation's stored hash is in testing/upgrade.
func TestOnlyWhatARequestSetsIsEncoded(t *testing.T) {
	job := api.SubmitJob{Prompt: "a < b", Place: api.Place{Worktree: true}}
	const released = `"prompt":"a \u003c b","worktree":true`
	for name, c := range map[string]struct {
		request any
		want    string
	}{
		"as released":       {job, "{" + released + "}"},
		"new fields unset":  {laterJob{SubmitJob: job}, "{" + released + "}"},
		"new fields empty":  {laterJob{SubmitJob: job, Checks: []check{}, ByName: map[string]check{}}, "{" + released + "}"},
		"inside a list":     {[]any{"id", laterJob{SubmitJob: job}}, `["id",{` + released + "}]"},
		"a new field set":   {laterJob{SubmitJob: job, Urgent: true}, `{"urgent":true,` + released + "}"},
		"a pointer to zero": {laterJob{SubmitJob: job, Budget: new(0)}, "{" + released + `,"budget":0}`},
		"nested fields": {
			laterJob{SubmitJob: job, First: check{Tries: 1}, Checks: []check{{Command: "a"}}, ByName: map[string]check{"b": {}}},
			"{" + released + `,"first":{"tries":1},"checks":[{"command":"a"}],"by_name":{"b":{}}}`,
		},
		"always encoded": {api.SendBusMessage{}, `{"recipients":null,"text":""}`},
	} {
		got, err := idempotency.Encode(c.request)
		assert.NoError(t, err)
		if string(got) != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
