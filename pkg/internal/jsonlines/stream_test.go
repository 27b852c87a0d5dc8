package jsonlines_test

import (
	"errors"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/internal/jsonlines"
)

func open(t *testing.T, maxLine int, output string) *jsonlines.Stream {
	t.Helper()
	ours, theirs := net.Pipe()
	stream := jsonlines.Open(ours, maxLine)
	t.Cleanup(func() { _ = stream.Close() })
	go func() {
		if output != "" {
			_, _ = io.WriteString(theirs, output)
			_ = theirs.Close()
		}
	}()
	return stream
}

func TestOnlyWholeObjectsAreRead(t *testing.T) {
	long := strings.Repeat("雪", 100_000)
	stream := open(t, 1<<20, "banner\n\n{\"text\":\"a\"}\r\n{\"text\":\""+long+"\"}\n{\"text\":\"cut")
	for _, want := range []string{"a", long} {
		var line struct{ Text string }
		if err := stream.ReadObject(&line); err != nil || line.Text != want {
			t.Fatalf("read %.20q and %v, want %.20q", line.Text, err, want)
		}
	}
	if line, err := stream.ReadLine(); !errors.Is(err, io.EOF) {
		t.Errorf("read %q and %v, want the end", line, err)
	}
}

func TestLineIsBoundedBeforeItEnds(t *testing.T) {
	stream := open(t, 100_000, "{"+strings.Repeat(" ", 200_000))
	if _, err := stream.ReadLine(); !errors.Is(err, jsonlines.ErrLineTooLong) {
		t.Errorf("got %v", err)
	}
}

func TestPeerThatDoesNotReadBlocksNoWriter(t *testing.T) {
	stream := open(t, 100, "")
	var err error
	for i := 0; err == nil && i < 10_000; i++ {
		err = stream.WriteObject(i)
	}
	if !errors.Is(err, jsonlines.ErrStalled) {
		t.Errorf("got %v", err)
	}
}
