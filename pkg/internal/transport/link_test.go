package transport

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// linkTo returns a link to a service that handles each connection with serve.
func linkTo(t *testing.T, serve func(net.Conn)) (link *Link, farEnd net.Conn) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "s")
	listener, err := ListenUnix(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	var running sync.WaitGroup
	running.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			running.Go(func() { defer conn.Close(); serve(conn) })
		}
	})
	near, far := net.Pipe()
	running.Go(func() {
		if err := ServeLink(context.WithoutCancel(t.Context()), far, map[Service]Dialer{Node: Unix(path), Spawner: Unix(path + "-absent")}); err != nil {
			t.Error(err)
		}
	})
	if link, err = NewLink(t.Context(), near); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		link.Close()
		_ = listener.Close()
		running.Wait() // nothing at the far end outlives the link
	})
	return link, far
}

func dialOver(t *testing.T, link *Link) net.Conn {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel() // which must not end the connection
	conn, err := link.Dial(ctx, Node)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func TestLinkKeepsStreamsApartAndPassesAHalfClose(t *testing.T) {
	link, _ := linkTo(t, func(conn net.Conn) {
		request, _ := io.ReadAll(conn)
		for _, err := conn.Write(request); err == nil && string(request) == "flood"; {
			_, err = conn.Write(make([]byte, 1<<16))
		}
	})
	ask := func(request []byte) net.Conn {
		conn := dialOver(t, link)
		if _, err := conn.Write(request); err != nil || closeWrite(conn) != nil {
			t.Fatal(err)
		}
		return conn
	}
	for range 20 {
		ask([]byte("flood")) // and never read
	}
	for i := range 5 {
		request := bytes.Repeat([]byte{byte(i)}, 1<<20)
		if answer, err := io.ReadAll(ask(request)); err != nil || !bytes.Equal(answer, request) {
			t.Errorf("got %d bytes, %v", len(answer), err)
		}
	}
}

func TestLinkReportsWhatWentAway(t *testing.T) {
	link, far := linkTo(t, func(conn net.Conn) { _, _ = io.Copy(conn, conn) })
	for _, service := range []Service{Spawner, Daemon} {
		if _, err := link.Dial(t.Context(), service); err == nil {
			t.Errorf("%s was reached", service)
		}
	}
	conn := dialOver(t, link)
	_ = conn.SetReadDeadline(time.Now())
	if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("a read past its deadline gave %v", err)
	}
	_ = conn.SetReadDeadline(time.Time{})

	_ = far.Close()
	<-link.Done()
	if _, err := conn.Read(make([]byte, 1)); err == nil {
		t.Error("a connection outlived its link")
	}
}

func TestASilentLinkFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		go func() { _, _ = io.Copy(io.Discard, far) }()
		link, err := NewLink(t.Context(), near)
		if err != nil {
			t.Fatal(err)
		}
		start := time.Now()
		if _, err := link.Dial(t.Context(), Node); err == nil || time.Since(start) != 15*time.Second {
			t.Errorf("after %s: %v", time.Since(start), err)
		}
		<-link.Done()
	})
}
