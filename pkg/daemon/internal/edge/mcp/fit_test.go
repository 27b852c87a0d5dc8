package mcp

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
)

func TestCutTextCanBeReadWholeInBoundedPieces(t *testing.T) {
	marker := regexp.MustCompile(`\n\[cut at byte \d+ of \d+; for more, repeat the call with text_offset=(\d+)\]$`)
	for name, unit := range map[string]string{"ascii": "abc", "wide": "né 雪🦊", "escaped": "\x01\"<\n"} {
		text := strings.Repeat(unit, 20_000)
		answer := encode(api.Job{ID: "job_1", Prompt: strings.Repeat("p", 50_000), Result: &api.Result{Text: text}, Usage: api.Usage{InputTokens: 1<<62 + 1}})
		var read strings.Builder
		for offset := 0; ; {
			piece, err := fit(answer, offset, true)
			var job api.Job
			if err != nil || len(piece) > maxResultBytes || json.Unmarshal(piece, &job) != nil || job.ID != "job_1" || job.Usage.InputTokens != 1<<62+1 {
				t.Fatalf("%s at %d: %v, %d bytes: %.200s", name, offset, err, len(piece), piece)
			}
			read.WriteString(marker.ReplaceAllString(job.Result.Text, ""))
			next := marker.FindStringSubmatch(job.Result.Text)
			if next == nil {
				break
			}
			offset, _ = strconv.Atoi(next[1])
		}
		if read.String() != text {
			t.Errorf("%s: the pieces make %d bytes, which differ from the text's %d", name, read.Len(), len(text))
		}
	}
}

func TestResultOfManySmallPartsIsRefusedUnlessItReportsAChange(t *testing.T) {
	answer := encode(api.Job{Warnings: slices.Repeat([]string{"short"}, maxResultBytes)})
	if _, err := fit(answer, 0, true); !api.HasCode(err, api.CodeLimitExceeded) {
		t.Errorf("a read gave %v", err)
	}
	if _, err := fit(answer, 0, false); err != nil {
		t.Errorf("a change gave %v", err)
	}
}
