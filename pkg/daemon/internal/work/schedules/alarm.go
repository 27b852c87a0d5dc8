package schedules

import (
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// alarm rings at a time of the wall clock. Go's own timers stand still while the machine sleeps, and miss a change of the clock.
type alarm struct {
	file *os.File
	fd   int
}

func newAlarm() (alarm, error) {
	fd, err := unix.TimerfdCreate(unix.CLOCK_REALTIME, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return alarm{}, fmt.Errorf("make a timer for schedules: %w", err)
	}
	return alarm{os.NewFile(uintptr(fd), "timer"), fd}, nil
}

// set replaces the alarm's time. The zero time turns it off.
func (a alarm) set(at time.Time) error {
	var when unix.ItimerSpec
	if !at.IsZero() {
		when.Value = unix.Timespec{Sec: at.Unix(), Nsec: int64(at.Nanosecond())}
	}
	return unix.TimerfdSettime(a.fd, unix.TFD_TIMER_ABSTIME, &when, nil)
}

// ring calls wake each time that the alarm goes off, until it is closed.
func (a alarm) ring(wake func()) {
	var expirations [8]byte
	for {
		if _, err := a.file.Read(expirations[:]); err != nil {
			return
		}
		wake()
	}
}

func (a alarm) close() { _ = a.file.Close() }
