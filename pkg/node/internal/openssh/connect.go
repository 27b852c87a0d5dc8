package openssh

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/internal/transport"
	"github.com/firefly-bridge/firefly/pkg/node/internal/selfinstall"
)

const (
	// A command run by sshd has a short PATH too.
	relayScript = `export PATH="$HOME/` + selfinstall.Folder + `:$PATH:$HOME/.local/bin:$HOME/go/bin"; exec firefly-node stdio`

	helloTimeout = 45 * time.Second
	// maxPreamble bounds the hello, and whatever the shell's start-up files print before it.
	maxPreamble = 64 << 10
	// maxHello keeps a node from filling lists and events with its own words.
	maxHello = 4 << 10
)

// Connect starts the relay on another machine, and once that has said hello, joins
// it to the caller's stream until either ends.
func (c *Client) Connect(ctx context.Context, remote nodeproto.Remote, upgrade transport.Upgrade) error {
	s, err := c.newSession(ctx, remote)
	if err != nil {
		return err
	}
	defer s.close()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	deadline := time.AfterFunc(helloTimeout, func() { cancel(fmt.Errorf("it gave no answer in %s", helloTimeout)) })
	defer deadline.Stop()

	var heard bool
	var refusal error
	exit := s.command(relayScript).Converse(ctx, func(stdin io.WriteCloser, stdout io.ReadCloser) {
		var hello nodeproto.Hello
		if hello, heard = readHello(stdout); heard {
			deadline.Stop()
			refusal = s.join(hello, upgrade, stdin, stdout)
		}
	})
	switch {
	case heard:
		return refusal
	case exit == nil || errors.Is(exit, context.Canceled):
		return api.Errorf(api.CodeNodeNotReady,
			"%s did not answer as firefly-node does; check that the account can run commands there, and has this version of Firefly", s.Destination)
	default:
		return s.explain(exit)
	}
}

// readHello may read past the line, as nothing follows it until the link has spoken.
func readHello(stdout io.Reader) (hello nodeproto.Hello, ok bool) {
	lines := bufio.NewScanner(io.LimitReader(stdout, maxPreamble))
	for lines.Scan() {
		if _, text, found := strings.Cut(lines.Text(), nodeproto.Greeting); found {
			ok = len(text) <= maxHello && json.Unmarshal([]byte(text), &hello) == nil
			return hello, ok
		}
	}
	return hello, false
}

func (s *session) join(hello nodeproto.Hello, upgrade transport.Upgrade, stdin io.WriteCloser, stdout io.ReadCloser) error {
	switch {
	case hello.Protocol != transport.Protocol:
		return api.Errorf(api.CodeProtocolMismatch,
			"%s has Firefly %s, which speaks protocol %d and not %d; install this version there, or for an enrolled node run `firefly node upgrade %s`",
			s.Destination, hello.Version, hello.Protocol, transport.Protocol, s.Name)
	case hello.Problem != "":
		return api.Errorf(api.CodeNodeNotReady, "on %s, %s", s.Destination, hello.Problem)
	}
	keys, err := s.pins()
	if err != nil {
		return err
	}
	connected, err := json.Marshal(nodeproto.Connected{Hello: hello, HostKeys: keys})
	if err != nil {
		return err
	}
	conn, err := upgrade()
	if err != nil {
		return err
	}
	if _, err := conn.Write(connected); err != nil {
		return err
	}
	splice(conn, stdin, stdout)
	return nil
}

// splice copies both ways until either side ends.
func splice(conn *transport.Conn, stdin io.WriteCloser, stdout io.ReadCloser) {
	hangUp := func() { _, _, _ = conn.Close(), stdin.Close(), stdout.Close() }
	var copying sync.WaitGroup
	copying.Go(func() { defer hangUp(); _, _ = io.Copy(stdin, conn) })
	copying.Go(func() { defer hangUp(); _, _ = io.Copy(conn, stdout) })
	copying.Wait()
}
