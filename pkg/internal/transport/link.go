package transport

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
)

// linkSettings make a link that has gone silent fail within 15 seconds, and keep a
// few streams that nobody reads from using up the window of all the others.
func linkSettings() (*http.Protocols, *http.HTTP2Config) {
	protocols := new(http.Protocols)
	protocols.SetUnencryptedHTTP2(true)
	return protocols, &http.HTTP2Config{
		MaxConcurrentStreams:      4096,
		MaxReceiveBufferPerStream: 256 << 10,
		SendPingTimeout:           5 * time.Second,
		PingTimeout:               10 * time.Second,
	}
}

// Link carries any number of connections to another machine's services over one
// byte stream, such as SSH gives. Each is a stream of HTTP/2, which brings flow
// control and liveness, and in which only this side can open one.
type Link struct {
	conn   *http.ClientConn
	closed chan struct{}
}

// NewLink takes over a stream whose other end runs [ServeLink].
func NewLink(ctx context.Context, stream net.Conn) (*Link, error) {
	protocols, settings := linkSettings()
	l := &Link{closed: make(chan struct{})}
	watched := &watchedConn{stream, sync.OnceFunc(func() { close(l.closed) })}
	var err error
	l.conn, err = (&http.Transport{
		Protocols: protocols, HTTP2: settings, DisableCompression: true,
		DialContext: func(context.Context, string, string) (net.Conn, error) { return watched, nil },
	}).NewClientConn(ctx, "http", "localhost:80")
	if err != nil {
		return nil, errors.Join(err, stream.Close())
	}
	return l, nil
}

// Done is closed once the link has failed or been closed.
func (l *Link) Done() <-chan struct{} { return l.closed }

// Close ends the link and every connection on it.
func (l *Link) Close() { _ = l.conn.Close() }

// Dial connects to a service at the other end. The context bounds only that.
func (l *Link) Dial(ctx context.Context, service Service) (net.Conn, error) {
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	// A pipe for each direction gives the connection deadlines and a half close.
	in, fromPeer := net.Pipe()
	out, toPeer := net.Pipe()
	conn := &watchedConn{Join(in, out), end}
	request, err := http.NewRequestWithContext(life, http.MethodPost, BaseURL+"/"+string(service), toPeer)
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	keep := context.AfterFunc(ctx, func() { _ = conn.Close() })
	response, err := l.conn.RoundTrip(request) //nolint:bodyclose // closed by the copy below
	keep()
	if err == nil && response.StatusCode != http.StatusOK {
		err = errors.Join(fmt.Errorf("%s does not listen on that machine", service), response.Body.Close())
	}
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	go func() { // ends with the stream, which closing the connection cancels
		_, _ = io.Copy(fromPeer, response.Body)
		_, _ = fromPeer.Close(), response.Body.Close()
	}()
	return conn, nil
}

// ServeLink connects the other end's [Link] to the given services, until the
// stream or ctx ends.
func ServeLink(ctx context.Context, stream net.Conn, services map[Service]Dialer) error {
	mux := http.NewServeMux()
	for service, dial := range services {
		mux.HandleFunc("POST /"+string(service), func(w http.ResponseWriter, r *http.Request) { forward(w, r, dial) })
	}
	ctx, end := context.WithCancel(ctx)
	defer end()
	protocols, settings := linkSettings()
	server := &http.Server{Handler: mux, Protocols: protocols, HTTP2: settings, ReadHeaderTimeout: headerTimeout}
	defer server.Close()
	if err := server.Serve(&soleListener{conn: &watchedConn{stream, end}, done: ctx.Done()}); !errors.Is(err, net.ErrClosed) {
		return err
	}
	return nil
}

func forward(w http.ResponseWriter, r *http.Request, dial Dialer) {
	conn, err := dial(r.Context())
	if err != nil {
		writeError(w, api.Errorf(api.CodeUnavailable, "%v", err))
		return
	}
	var upload sync.WaitGroup
	defer upload.Wait()
	defer r.Body.Close()
	defer conn.Close()
	defer context.AfterFunc(r.Context(), func() { _ = conn.Close() })()
	answer := flushingWriter{w, http.NewResponseController(w)}
	if answer.control.Flush() != nil {
		return
	}
	upload.Go(func() {
		_, _ = io.Copy(conn, r.Body)
		_ = closeWrite(conn)
	})
	_, _ = io.Copy(answer, conn)
}

type flushingWriter struct {
	io.Writer
	control *http.ResponseController
}

func (w flushingWriter) Write(p []byte) (int, error) {
	n, err := w.Writer.Write(p)
	if err != nil {
		return n, err
	}
	return n, w.control.Flush()
}

// soleListener accepts one connection, and then waits until done.
type soleListener struct {
	conn     net.Conn
	accepted bool
	done     <-chan struct{}
}

func (l *soleListener) Accept() (net.Conn, error) {
	if l.accepted {
		<-l.done
		return nil, net.ErrClosed
	}
	l.accepted = true
	return l.conn, nil
}

func (l *soleListener) Close() error   { return nil }
func (l *soleListener) Addr() net.Addr { return l.conn.LocalAddr() }
