package shim

import (
	"context"
	"errors"
	"syscall"
	"time"
)

const roomPause = 500 * time.Millisecond

// awaitRoom repeats a write while the disk is full, until patience ends. A worker
// meanwhile blocks on its pipe, so none of its output is lost.
func awaitRoom(patience context.Context, write func() error) error {
	for {
		err := write()
		if !errors.Is(err, syscall.ENOSPC) && !errors.Is(err, syscall.EDQUOT) {
			return err
		}
		select {
		case <-time.After(roomPause):
		case <-patience.Done():
			return err
		}
	}
}

// patientWriter waits out a full disk, and calls resumed after each such wait.
type patientWriter struct {
	patience context.Context //nolint:containedctx // io.Writer has no place for it
	output   *outputFile
	resumed  func()
}

func (w patientWriter) Write(data []byte) (written int, err error) {
	tries := 0
	err = awaitRoom(w.patience, func() error {
		n, err := w.output.Write(data[written:])
		written, tries = written+n, tries+1
		return err
	})
	if tries > 1 {
		w.resumed()
	}
	return written, err
}
