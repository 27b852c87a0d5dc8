package shim

import (
	"errors"
	"io"
	"os"
	"strings"
	"sync"
	"time"
)

const (
	tailBytes = 32 << 10
	// drainTimeout bounds the wait for an EOF after the last process has gone. It
	// is reached only if the worker handed its pipe to an outsider, such as ssh's master.
	drainTimeout = 5 * time.Second
)

// Pipes are the supervisor's ends of a worker's stdio. They collect its stderr.
type Pipes struct {
	In, Out *os.File
	stderr  *os.File
	reading sync.WaitGroup

	mu   sync.Mutex
	tail []byte
}

// NewPipes returns both ends. The caller closes each.
func NewPipes() (*Pipes, Stdio, error) {
	var (
		ours   Pipes
		theirs Stdio
		errs   [3]error
	)
	theirs.In, ours.In, errs[0] = os.Pipe()
	ours.Out, theirs.Out, errs[1] = os.Pipe()
	ours.stderr, theirs.Err, errs[2] = os.Pipe()
	if err := errors.Join(errs[:]...); err != nil {
		theirs.Close()
		ours.Close()
		return nil, Stdio{}, err
	}
	ours.reading.Go(func() { _, _ = io.Copy(tailWriter{&ours}, ours.stderr) })
	return &ours, theirs, nil
}

// Stderr returns the end of what has been written there so far.
func (p *Pipes) Stderr() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return strings.ToValidUTF8(string(p.tail), "\uFFFD")
}

// FinalStderr is Stderr, once all that an ended worker wrote has been read.
func (p *Pipes) FinalStderr() string {
	_ = p.stderr.SetReadDeadline(time.Now().Add(drainTimeout))
	p.reading.Wait()
	return p.Stderr()
}

// Close interrupts whoever is using the pipes.
func (p *Pipes) Close() {
	Stdio{In: p.In, Out: p.Out, Err: p.stderr}.Close()
	p.reading.Wait()
}

type tailWriter struct{ *Pipes }

func (t tailWriter) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.tail = append(t.tail, data...)
	t.tail = t.tail[max(0, len(t.tail)-tailBytes):]
	return len(data), nil
}
