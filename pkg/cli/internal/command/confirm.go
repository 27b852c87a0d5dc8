package command

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"strings"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// CanAsk reports whether a person is there to answer a question.
func (e *Env) CanAsk() bool {
	in, isFile := e.In.(*os.File)
	return isFile && term.IsTerminal(int(in.Fd())) && e.Err.IsTerminal()
}

// Confirm asks a question. Any answer but yes is an error, whose text is declined.
func (e *Env) Confirm(ctx context.Context, question, declined string) error {
	answer, err := e.readAnswer(ctx, question+" [y/N] ")
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return err
	case strings.EqualFold(answer, "y") || strings.EqualFold(answer, "yes"):
		return nil
	}
	return errors.New(declined)
}

// AskAfresh asks a question that comes at a moment which the user did not choose. What they typed
// before it was shown is no answer to it.
func (e *Env) AskAfresh(ctx context.Context, question string) (string, error) {
	if in, isFile := e.In.(*os.File); isFile {
		_ = unix.IoctlSetInt(int(in.Fd()), unix.TCFLSH, unix.TCIFLUSH) // fails only if it is no terminal
	}
	select {
	case <-e.answer:
		e.answer = nil
	default:
	}
	return e.readAnswer(ctx, question)
}

// readAnswer returns [io.EOF] if the input ends first. A read of a terminal cannot be
// interrupted, so one that is abandoned serves the next question.
func (e *Env) readAnswer(ctx context.Context, question string) (string, error) {
	e.Err.Fragment(question)
	if e.answer == nil {
		answer := make(chan string, 1)
		e.answer = answer
		go func() {
			defer close(answer)
			if line, _ := bufio.NewReader(e.In).ReadString('\n'); line != "" {
				answer <- strings.TrimSpace(line)
			}
		}()
	}
	select {
	case line, typed := <-e.answer:
		if e.answer = nil; !typed {
			return "", io.EOF
		}
		return line, nil
	case <-ctx.Done():
		return "", ctx.Err()
	}
}
