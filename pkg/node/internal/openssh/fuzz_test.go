package openssh

import (
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/testing/mangle"
)

// A hello is found behind whatever a login shell prints, and a node's words in it stay bounded.
func FuzzHelloIsBoundedAndFoundAfterABanner(f *testing.F) {
	mangle.Seed(f,
		`{"protocol":1,"version":"1.0.0","user":"me","host":"far","home":"/home/me","has_tmux":true,"problem":"none"}`,
		`{"version":"`+strings.Repeat("9", 4*maxHello)+`"}`)
	f.Fuzz(func(t *testing.T, text string, edits []byte) {
		line := nodeproto.Greeting + mangle.JSON(text, edits) + "\n"
		hello, ok := readHello(strings.NewReader(line))
		// An invalid byte is decoded as three.
		if words := hello.Version + hello.User + hello.Host + hello.Home + hello.Problem; ok && len(words) > 3*maxHello {
			t.Errorf("took %d bytes of a node's words", len(words))
		}
		if late, found := readHello(strings.NewReader("Welcome!\r\n\x1b[0mno line end" + line)); found != ok || ok && late != hello {
			t.Errorf("read %+v alone, and %+v after a banner", hello, late)
		}
	})
}
