package command

import (
	"bufio"
	"context"
	"os"
	"strings"

	"golang.org/x/term"
)

// CanAsk reports whether a person is there to answer a question.
func (e *Env) CanAsk() bool {
	in, isFile := e.In.(*os.File)
	return isFile && term.IsTerminal(int(in.Fd())) && e.Err.IsTerminal()
}

// Confirm asks a question, and takes anything but yes for no.
func (e *Env) Confirm(ctx context.Context, question string) (bool, error) {
	e.Err.Fragment(question + " [y/N] ")
	answered := make(chan string, 1)
	// A read of a terminal cannot be interrupted; if it is abandoned, the process is about to exit.
	go func() {
		line, _ := bufio.NewReader(e.In).ReadString('\n')
		answered <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-answered:
		return answer == "y" || answer == "yes", nil
	case <-ctx.Done():
		return false, ctx.Err()
	}
}
