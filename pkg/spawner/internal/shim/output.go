package shim

import (
	"errors"
	"os"
	"sync"

	"github.com/firefly-bridge/firefly/pkg/internal/notify"
)

var errOutputLimit = errors.New("the output limit was reached")

// outputFile is the spooled stdout. It has one writer, and wakes any number of readers.
type outputFile struct {
	file *os.File
	// limit is in bytes; zero means none.
	limit int64

	mu    sync.Mutex
	size  int64
	grown notify.Signal
}

func (o *outputFile) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	var overflow error
	if o.limit > 0 && o.size+int64(len(data)) > o.limit {
		data, overflow = data[:o.limit-o.size], errOutputLimit
	}
	n, err := o.file.Write(data)
	o.size += int64(n)
	o.grown.Notify()
	return n, errors.Join(err, overflow)
}

// grownPast returns a channel that is closed once there may be output past the offset.
func (o *outputFile) grownPast(offset int64) <-chan struct{} {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.size <= offset {
		return o.grown.Next()
	}
	already := make(chan struct{})
	close(already)
	return already
}
