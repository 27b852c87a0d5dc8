// Package jsonlines exchanges JSON objects with a process, one to a line.
//
// A peer can neither exhaust memory nor block a writer: a line is bounded, and
// writes are queued, up to a bound, behind one goroutine.
package jsonlines

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"sync"
)

const (
	readBuffer  = 64 << 10
	queuedLines = 4096
)

var (
	// ErrLineTooLong is returned for a line past the limit. The stream cannot be read further.
	ErrLineTooLong = errors.New("a line of output is too long")
	// ErrStalled is returned when the peer has left too many lines unread.
	ErrStalled = errors.New("the process is not reading its input")
)

// Stream is a connection to one peer. Any goroutine may write or close it; only one may read.
type Stream struct {
	conn    io.ReadWriteCloser
	reader  *bufio.Reader
	maxLine int

	queue   chan []byte
	closed  chan struct{}
	written chan struct{}
	close   func() error
}

// Open starts a stream on conn, which [Stream.Close] closes. Closing conn must
// end its blocked reads and writes.
func Open(conn io.ReadWriteCloser, maxLine int) *Stream {
	s := &Stream{
		conn:    conn,
		reader:  bufio.NewReaderSize(conn, readBuffer),
		maxLine: maxLine,
		queue:   make(chan []byte, queuedLines),
		closed:  make(chan struct{}),
		written: make(chan struct{}),
	}
	s.close = sync.OnceValue(func() error {
		close(s.closed)
		return conn.Close()
	})
	go s.writeQueued()
	return s
}

// ReadLine returns the next line that holds an object, valid until the next
// read. Other lines, such as a wrapper script's banner, are passed over.
func (s *Stream) ReadLine() ([]byte, error) {
	for {
		line, err := s.nextLine()
		if err != nil {
			return nil, err
		}
		if bytes.HasPrefix(line, []byte("{")) {
			return line, nil
		}
	}
}

// nextLine does what bufio.Scanner would, without keeping a buffer the size of
// the longest line for as long as the process lives.
func (s *Stream) nextLine() ([]byte, error) {
	var pieces [][]byte
	length := 0
	for {
		piece, err := s.reader.ReadSlice('\n')
		switch length += len(piece); {
		case length > s.maxLine:
			return nil, ErrLineTooLong
		case errors.Is(err, bufio.ErrBufferFull):
			pieces = append(pieces, bytes.Clone(piece))
		case err != nil:
			return nil, err
		case pieces == nil:
			return piece, nil
		default:
			return bytes.Join(append(pieces, piece), nil), nil
		}
	}
}

// ReadObject decodes the next object into v.
func (s *Stream) ReadObject(v any) error {
	line, err := s.ReadLine()
	if err != nil {
		return err
	}
	return json.Unmarshal(line, v)
}

// WriteObject queues v. A write that fails later is seen by the reader, as the peer's end.
func (s *Stream) WriteObject(v any) error {
	line, err := json.Marshal(v)
	if err != nil {
		return err
	}
	select {
	case <-s.closed:
		return io.ErrClosedPipe
	case s.queue <- append(line, '\n'):
		return nil
	default:
		return ErrStalled
	}
}

func (s *Stream) writeQueued() {
	defer close(s.written)
	for {
		select {
		case <-s.closed:
			return
		case line := <-s.queue:
			if _, err := s.conn.Write(line); err != nil {
				return
			}
		}
	}
}

// Close closes the connection, dropping what is still queued.
func (s *Stream) Close() error {
	err := s.close()
	<-s.written
	return err
}
