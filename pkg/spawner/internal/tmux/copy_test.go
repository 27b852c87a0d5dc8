package tmux

import (
	"strings"
	"testing"
)

func TestAMarkBecomesItsCopyWhereverTheOutputIsCut(t *testing.T) {
	const output = "a\x1b[m" + copyMark + "\x1b]52;c;b\a"
	for cut := range len(output) {
		var shown strings.Builder
		w := &copyWriter{viewer: &shown, latest: func() []byte { return []byte("COPY") }}
		_, _ = w.Write([]byte(output[:cut]))
		_, _ = w.Write([]byte(output[cut:]))
		if want := strings.Replace(output, copyMark, "COPY", 1); shown.String() != want {
			t.Errorf("cut at %d, the viewer got %q", cut, &shown)
		}
	}
}
