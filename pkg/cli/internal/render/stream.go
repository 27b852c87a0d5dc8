package render

import (
	"io"
	"unicode/utf8"
)

// Stream returns a writer for another program's output. A pipe gets it exactly; a terminal gets it made harmless.
func (o *Output) Stream() io.WriteCloser { return &stream{out: o} }

type stream struct {
	out *Output
	// held is the start of a character, or of a line break, whose rest has yet to come.
	held []byte
}

func (s *stream) Write(p []byte) (int, error) {
	if !s.out.IsTerminal() {
		return s.out.Write(p)
	}
	s.held = append(s.held, p...)
	whole := 0
	for whole < len(s.held) && utf8.FullRune(s.held[whole:]) && string(s.held[whole:]) != "\r" {
		_, size := utf8.DecodeRune(s.held[whole:])
		whole += size
	}
	s.out.Fragment(string(s.held[:whole]))
	s.held = append(s.held[:0], s.held[whole:]...)
	return len(p), s.out.Err()
}

func (s *stream) Close() error {
	if len(s.held) > 0 {
		s.out.Fragment(string(s.held))
	}
	return s.out.Err()
}
