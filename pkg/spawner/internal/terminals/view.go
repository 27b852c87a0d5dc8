package terminals

import (
	"context"
	"encoding/json"
	"io"
	"net/http/httputil"
	"os"
	"os/exec"
	"regexp"
	"sync"
	"syscall"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/spawnerproto"
	"github.com/firefly-bridge/firefly/pkg/internal/transport"
)

const commonTerm = "xterm-256color"

var termName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._+-]{0,63}$`)

// View serves [spawnerproto.ViewStream], with a tmux client on a pseudo-terminal.
func (ts *Terminals) View(ctx context.Context, request spawnerproto.ViewRequest, upgrade transport.Upgrade) error {
	terminal, err := ts.Inspect(ctx, request.Key)
	if err != nil {
		return err
	}
	if terminal.Exit != nil {
		return api.Errorf(api.CodeInvalidState, "the agent has ended, so there is nothing to attach to")
	}
	ctx, detach := context.WithCancel(ctx)
	defer detach()
	server := ts.server(request.Key)
	client := server.Attach(ctx, knownTerm(ctx, request.Term))
	screen, err := startOnPseudoTerminal(client, usable(request.Size, terminal.Size))
	if err != nil {
		return err
	}
	var typing sync.WaitGroup
	defer func() {
		detach()
		_ = screen.Close()
		typing.Wait()
		_ = client.Wait()
	}()
	conn, err := upgrade()
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() {
		_ = conn.Close()
		_ = screen.Close()
	})
	typing.Go(func() {
		defer detach()
		applyInput(screen, conn)
	})
	output := httputil.NewChunkedWriter(conn)
	_, _ = io.Copy(server.WithCopies(ctx, output), screen) // a pseudo-terminal ends with an error
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return output.Close()
}

// knownTerm keeps tmux from refusing a terminal type that only the viewer's machine describes.
func knownTerm(ctx context.Context, term string) string {
	if !termName.MatchString(term) {
		return commonTerm
	}
	probe := exec.CommandContext(ctx, "tput", "-T", term, "clear")
	probe.Env = []string{} // tmux sees no private descriptions either
	if probe.Run() != nil {
		return commonTerm
	}
	return term
}

// startOnPseudoTerminal returns a file whose reads and writes Close interrupts.
func startOnPseudoTerminal(cmd *exec.Cmd, size spawnerproto.Size) (*os.File, error) {
	blocking, terminal, err := pty.Open()
	if err != nil {
		return nil, err
	}
	defer blocking.Close()
	defer terminal.Close()
	fd, err := unix.FcntlInt(blocking.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	_ = syscall.SetNonblock(fd, true) // cannot fail on a descriptor that is open
	screen := os.NewFile(uintptr(fd), "viewer")
	resize(screen, size)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = terminal, terminal, terminal
	cmd.SysProcAttr.Setsid, cmd.SysProcAttr.Setctty = true, true
	if err := cmd.Start(); err != nil {
		_ = screen.Close()
		return nil, err
	}
	return screen, nil
}

// applyInput returns when the viewer has left.
func applyInput(screen *os.File, from io.Reader) {
	for inputs := json.NewDecoder(from); ; {
		var input spawnerproto.ViewInput
		if inputs.Decode(&input) != nil {
			return
		}
		if size := usable(input.Resize, spawnerproto.Size{}); size.Rows > 0 {
			resize(screen, size)
		}
		_, _ = screen.Write(input.Keys) // if tmux has gone, its last output is still to be sent
	}
}

// resize fails only once the viewer has gone. It avoids Fd, which would make the file blocking.
func resize(screen *os.File, size spawnerproto.Size) {
	if raw, err := screen.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			_ = unix.IoctlSetWinsize(int(fd), unix.TIOCSWINSZ, &unix.Winsize{Col: uint16(size.Columns), Row: uint16(size.Rows)})
		})
	}
}
