package transport

import (
	"errors"
	"io"
	"net"
	"time"
)

// Half is one direction of a connection, such as a pipe.
type Half interface {
	io.ReadWriteCloser
	SetDeadline(time.Time) error
}

// Join makes a connection that reads from in and writes to out.
func Join(in, out Half) net.Conn { return joined{in, out} }

type joined struct{ in, out Half }

func (j joined) Read(p []byte) (int, error)         { return j.in.Read(p) }
func (j joined) Write(p []byte) (int, error)        { return j.out.Write(p) }
func (j joined) CloseWrite() error                  { return j.out.Close() }
func (j joined) Close() error                       { return errors.Join(j.in.Close(), j.out.Close()) }
func (j joined) LocalAddr() net.Addr                { return &net.UnixAddr{Net: "pipe"} }
func (j joined) RemoteAddr() net.Addr               { return j.LocalAddr() }
func (j joined) SetReadDeadline(t time.Time) error  { return j.in.SetDeadline(t) }
func (j joined) SetWriteDeadline(t time.Time) error { return j.out.SetDeadline(t) }
func (j joined) SetDeadline(t time.Time) error {
	return errors.Join(j.in.SetDeadline(t), j.out.SetDeadline(t))
}

// watchedConn tells of each Close.
type watchedConn struct {
	net.Conn
	closed func()
}

func (c *watchedConn) CloseWrite() error { return closeWrite(c.Conn) }

func (c *watchedConn) Close() error {
	c.closed()
	return c.Conn.Close()
}

func closeWrite(conn net.Conn) error {
	if conn, ok := conn.(interface{ CloseWrite() error }); ok {
		return conn.CloseWrite()
	}
	return errors.ErrUnsupported
}
