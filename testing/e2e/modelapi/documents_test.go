package modelapi

import (
	"encoding/base64"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

const pdf = `%PDF-1.4
1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj
2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj
3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 72 72]>>endobj
trailer<</Root 1 0 R>>
%%EOF
`

func TestTextDocumentReachesTheModel(t *testing.T) {
	everywhere(t, func(t *testing.T, c caller) {
		script := c.Model.Script(scripted.Text("ok"))
		c.ask(t, question{turns: []turn{{role: "user", texts: []string{script.Marker}, file: "\ufeffRevenue rose.\r\nné 雪"}}})
		expectInOrder(t, script.Request(t, 0), script.Marker, "report", "Revenue rose.", "né 雪")
	})
}

func TestPDFReachesClaudeFromAnyPlaceInTheHistory(t *testing.T) {
	want := []string{"data:application/pdf;base64," + base64.StdEncoding.EncodeToString([]byte(pdf))}
	made := call{"call_1", "read", `{"n":1}`}
	for _, profile := range []string{"claude", "claude-envelope"} {
		t.Run(profile, func(t *testing.T) {
			t.Parallel()
			onEachRoute(t, suite.Shared(t), profile, func(t *testing.T, c caller) {
				for place, turns := range map[string][]turn{
					"last":    {{role: "user", file: pdf}},
					"earlier": {{role: "user", file: pdf}, say("assistant", "Read."), say("user", "And?")},
					"result":  {say("user", "Read it."), {role: "assistant", call: made}, {role: "tool", call: made, file: pdf}},
				} {
					script := c.Model.Script(scripted.Text("ok"))
					c.ask(t, question{turns: append([]turn{say("system", script.Marker)}, turns...), functions: []string{"read"}})
					if got := script.Request(t, 0).Images(); !slices.Equal(got, want) {
						t.Errorf("%s: the model saw %q", place, got)
					}
				}
			})
		})
	}
}

func TestPDFThatCannotBeReadIsNeverDroppedInSilence(t *testing.T) {
	t.Parallel()
	s := suite.Start(t, suite.Options{})
	onEachRoute(t, s, "codex", func(t *testing.T, c caller) {
		c.refused(t, question{turns: []turn{{role: "user", file: pdf}}}, http.StatusBadRequest, "bridge/claude")
	})
	half, _, _ := strings.Cut(pdf, "trailer")
	script := s.Model.Script(scripted.Text("ok"))
	on(t, s, "messages", "claude").refused(t, question{turns: []turn{{role: "user", texts: []string{script.Marker}, file: half}}}, http.StatusBadRequest, "PDF")
	if refusals := s.Model.TakeRefusals(); len(refusals) != 1 {
		t.Errorf("the service refused %v", refusals)
	}
	on(t, s, "messages", "claude").ask(t, prompt("The next request is served."))
}
