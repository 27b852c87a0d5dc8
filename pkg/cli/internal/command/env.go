// Package command holds what all of firefly's commands share: their streams,
// their arguments and flags, and the one place where an error becomes a message
// and an exit status.
package command

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/sys/unix"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/firefly-bridge/firefly/pkg/cli/internal/render"
	"github.com/firefly-bridge/firefly/pkg/client"
)

// maxStdinBytes keeps an endless pipe from filling memory. The service has its own, lower limit.
const maxStdinBytes = 256 << 20

// Env is a command's view of the world.
type Env struct {
	In io.Reader
	// Out takes results. Err takes progress, warnings and hints.
	Out, Err *render.Output
	// Connect is called only once the arguments are known to be good, so that wrong usage wakes no service.
	Connect func(context.Context) (*client.Client, error)
	// URL is the service's address if it is reached over HTTP. It may then be on another machine.
	URL string

	// answer is the read of a question's answer that is under way, if one is.
	answer <-chan string
}

// Warnf tells the user of something that does not stop the command.
func (e *Env) Warnf(format string, args ...any) {
	e.Err.Linef("%s %s", render.Warn("warning:"), fmt.Sprintf(format, args...))
}

// Hintf suggests a next step, but only to a person at a terminal.
func (e *Env) Hintf(format string, args ...any) {
	if e.Err.IsTerminal() {
		e.Err.Linef("%s", render.Faint(fmt.Sprintf(format, args...)))
	}
}

// Text returns a text argument, or standard input if it is "-". Name is what the usage line calls it.
func (e *Env) Text(ctx context.Context, name, arg string) (string, error) {
	if arg == "-" {
		raw, err := e.ReadStdin(ctx)
		if err != nil {
			return "", err
		}
		if arg, _, err = transform.String(unicode.BOMOverride(transform.Nop), string(raw)); err != nil {
			return "", err
		}
	}
	if !utf8.ValidString(arg) {
		return "", Usagef("%s is not UTF-8 text; convert it first, for example with iconv", name)
	}
	if strings.TrimSpace(arg) == "" {
		return "", Usagef("%s is empty", name)
	}
	return arg, nil
}

// Prompt is [Env.Text] for a command that takes PROMPT and then, optionally, "-" to append standard input.
func (e *Env) Prompt(ctx context.Context, args []string) (string, error) {
	prompt, err := e.Text(ctx, "PROMPT", args[0])
	if err != nil || len(args) == 1 {
		return prompt, err
	}
	input, err := e.Text(ctx, "standard input", "-")
	return prompt + "\n\n" + input, err
}

// HasPipe reports whether standard input is a pipe with something in it. It reads nothing.
func (e *Env) HasPipe() bool {
	in, isFile := e.In.(*os.File)
	if !isFile {
		return false
	}
	if info, err := in.Stat(); err != nil || info.Mode()&fs.ModeNamedPipe == 0 {
		return false
	}
	waiting, err := unix.IoctlGetInt(int(in.Fd()), unix.TIOCINQ)
	return err == nil && waiting > 0
}

// ReadStdin returns all of standard input, unless ctx ends first.
func (e *Env) ReadStdin(ctx context.Context) ([]byte, error) {
	return readAll(ctx, "standard input", e.In)
}

func readAll(ctx context.Context, name string, source io.Reader) ([]byte, error) {
	var (
		data []byte
		err  error
		done = make(chan struct{})
	)
	// A read of a terminal cannot be interrupted; if it is abandoned, the process is about to exit.
	go func() {
		defer close(done)
		data, err = io.ReadAll(io.LimitReader(source, maxStdinBytes+1))
	}()
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-done:
	}
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", name, err)
	}
	if len(data) > maxStdinBytes {
		return nil, fmt.Errorf("%s is longer than %d MiB", name, maxStdinBytes>>20)
	}
	return data, nil
}
