package jobs_test

import (
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
)

func TestSubjectIsOneShortLine(t *testing.T) {
	for task, want := range map[string]string{
		"\r\n# Fix the\tparser.\r\n\r\nDetails.": "Fix the parser",
		"Ring\a the bell":                        "Ring the bell",
		strings.Repeat("word ", 30):              strings.Repeat("word ", 13) + "word…",
		strings.Repeat("語", 100):                 strings.Repeat("語", 71) + "…",
	} {
		if got := jobs.Subject(task); got != want {
			t.Errorf("%q gives %q, want %q", task, got, want)
		}
	}
}
