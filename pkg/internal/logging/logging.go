// Package logging gives Firefly's services one way to log: to the journal, with
// priorities and FIREFLY_* fields, when systemd has connected standard error to
// it, and as plain lines otherwise.
//
// Attribute values may be users' text, so wherever they are shown they are
// quoted and can neither forge a line nor steer a terminal. Messages are constants.
package logging

import (
	"log/slog"
	"os"

	"github.com/coreos/go-systemd/v22/journal"
)

// levelVariable names the least level logged: debug, info, warn or error.
const levelVariable = "FIREFLY_LOG"

// New returns the logger of the named program.
func New(program string) *slog.Logger {
	level, levelErr := leastLevel(os.Getenv(levelVariable))
	var logger *slog.Logger
	if UnderJournal() {
		logger = slog.New(newJournalHandler(program, level, journal.Send))
	} else {
		logger = slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: level})).With("program", program)
	}
	if levelErr != nil {
		logger.Warn(levelVariable+" must be debug, info, warn or error; using info", "error", levelErr)
	}
	return logger
}

// UnderJournal reports whether systemd has connected standard error to the journal.
func UnderJournal() bool {
	connected, _ := journal.StderrIsJournalStream() // an unreadable JOURNAL_STREAM means no
	return connected && journal.Enabled()
}

func leastLevel(name string) (slog.Level, error) {
	level := slog.LevelInfo
	if name == "" {
		return level, nil
	}
	err := level.UnmarshalText([]byte(name))
	return level, err
}
