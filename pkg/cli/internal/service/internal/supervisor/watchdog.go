package supervisor

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// watchdogTick is the unit in which silence is counted. Counting ticks, and not time,
// keeps a pause of the whole container from passing for a hang of each part.
const watchdogTick = 5 * time.Second

// watchdog hears a part's notifications, as systemd does with WatchdogSec.
type watchdog struct {
	socket *net.UnixConn
	// heard is the process that has spoken since the last tick.
	heard atomic.Int64
	// watched is the process whose silence counts. It has spoken once, so it has started.
	watched int
	silence time.Duration
}

// listen returns the variables that tell the part where to notify, and how often.
func (w *watchdog) listen(timeout time.Duration) ([]string, error) {
	if w.socket == nil {
		// An abstract address has no path that could be too long. Anyone may write to it, but the kernel names the sender.
		socket, err := net.ListenUnixgram("unixgram", &net.UnixAddr{Name: "@firefly-serve-" + rand.Text()})
		if err != nil {
			return nil, err
		}
		raw, err := socket.SyscallConn()
		if err != nil {
			return nil, err
		}
		if failed := raw.Control(func(fd uintptr) { err = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_PASSCRED, 1) }); failed != nil || err != nil {
			return nil, fmt.Errorf("ask for the senders' credentials: %w", cmp.Or(failed, err))
		}
		w.socket = socket
		go w.hear() // for as long as the process lives
	}
	return []string{"NOTIFY_SOCKET=" + w.socket.LocalAddr().String(), fmt.Sprint("WATCHDOG_USEC=", timeout.Microseconds())}, nil
}

func (w *watchdog) hear() {
	message, control := make([]byte, 1), make([]byte, unix.CmsgSpace(unix.SizeofUcred))
	for {
		_, n, _, _, err := w.socket.ReadMsgUnix(message, control)
		if err != nil {
			return
		}
		if messages, _ := unix.ParseSocketControlMessage(control[:n]); len(messages) > 0 {
			if sender, err := unix.ParseUnixCredentials(&messages[0]); err == nil && int(sender.Uid) == os.Geteuid() {
				w.heard.Store(int64(sender.Pid))
			}
		}
	}
}

// checkWatchdogs ends each part that has been silent for too long, so that it is started again.
func (s *Supervisor) checkWatchdogs() {
	for _, part := range s.parts {
		w := &part.watchdog
		if int(w.heard.Swap(0)) == part.pid {
			w.watched, w.silence = part.pid, 0
			continue
		}
		if w.watched != part.pid || part.pid == 0 {
			continue
		}
		if w.silence += watchdogTick; w.silence == part.Watchdog {
			s.suite.Warnf("%s has been silent for %s; ending it", part.Argv[0], part.Watchdog)
			part.signal(syscall.SIGABRT) // which has it print where it is stuck
			part.signal(syscall.SIGCONT)
		} else if w.silence > part.Watchdog {
			part.signal(syscall.SIGKILL)
		}
	}
}
