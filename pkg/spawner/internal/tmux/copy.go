package tmux

import (
	"bytes"
	"context"
	"encoding/base64"
	"io"
	"slices"
)

// copyMark is what tmux.conf has an older tmux write to its clients in place of a copy.
const copyMark = "\x1b]52;copied\a"

// WithCopies returns a writer of a client's output, which turns each mark of a copy into the copy itself.
func (s Server) WithCopies(ctx context.Context, viewer io.Writer) io.Writer {
	return &copyWriter{viewer: viewer, latest: func() []byte {
		text, err := s.command(ctx, "-N", "save-buffer", "-").Output()
		if err != nil {
			return nil // the server has gone, and the copy with it
		}
		return []byte("\x1b]52;c;" + base64.StdEncoding.EncodeToString(text) + "\a")
	}}
}

type copyWriter struct {
	viewer io.Writer
	latest func() []byte
	// held may be the start of a mark.
	held []byte
}

func (w *copyWriter) Write(p []byte) (int, error) {
	output := slices.Concat(w.held, p)
	w.held = nil
	if bytes.Contains(output, []byte(copyMark)) {
		// tmux has only the latest text, so one copy stands for all.
		output = bytes.Replace(output, []byte(copyMark), w.latest(), 1)
		output = bytes.ReplaceAll(output, []byte(copyMark), nil)
	}
	if last := bytes.LastIndexByte(output, copyMark[0]); last >= 0 && bytes.HasPrefix([]byte(copyMark), output[last:]) {
		output, w.held = output[:last], bytes.Clone(output[last:])
	}
	_, err := w.viewer.Write(output)
	return len(p), err
}
