// Package spool keeps an agent's messages on its node.
//
// The agent's tool, its adapter and the helper share a spool through files alone,
// since a sandbox may allow no socket. A file appears whole, by a rename, and is
// removed only once its effect is on disk elsewhere, so any of them may die at
// any moment. The tool writes only to outbox, where nothing is trusted.
//
//	roster.json, held.json   who the agent and its peers are; why its messages wait
//	inbox/SEQ.DELIVERY       unread letters, which move to read/DELIVERY
//	outbox/SEQ.HASH          unpublished messages, which move to sent/HASH or rejected/HASH
//	outbox/read.DELIVERY     the tool's note that it has read a letter
//	reports/SEQ.DELIVERY     an adapter's observations; direct/DELIVERY keeps the latest
package spool

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/node/internal/dirwatch"
)

// ToolName is the name of a spool's link to the helper's program, which is the inbox tool when run by it.
const ToolName = "firefly-agent-tool"

// version is that of a spool's layout and files. A helper reads its own and every earlier one.
const version = 1

// versionedRoster is the content of rosterFile, which is read before a message is moved either way.
type versionedRoster struct {
	Version int `json:"version"`
	nodeproto.Roster
}

const (
	rosterFile  = "roster.json"
	heldFile    = "held.json"
	inboxDir    = "inbox"
	readDir     = "read"
	outboxDir   = "outbox"
	sentDir     = "sent"
	rejectedDir = "rejected"
	reportsDir  = "reports"
	directDir   = "direct"
)

// Spool is one agent's files.
type Spool struct{ root *os.Root }

// Open opens the spool in dir.
func Open(dir string) (*Spool, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	return &Spool{root}, nil
}

// Close releases the folder.
func (s *Spool) Close() error { return s.root.Close() }

// Roster returns the agent's identity, its peers and its limits.
func (s *Spool) Roster() (nodeproto.Roster, error) {
	var stored versionedRoster
	if _, err := s.read(rosterFile, &stored); stored.Version <= version {
		return stored.Roster, err
	}
	return nodeproto.Roster{}, api.Errorf(api.CodeProtocolMismatch, "%s was written by a newer Firefly; install that version again", s.root.Name())
}

// Changes returns a channel that receives after a letter, a receipt or a roster
// has arrived, once for any number of them, until ctx ends.
func (s *Spool) Changes(ctx context.Context) (<-chan struct{}, error) {
	changed := make(chan struct{}, 1)
	watcher, err := dirwatch.Start(func(string) {
		select {
		case changed <- struct{}{}:
		default:
		}
	})
	if err != nil {
		return nil, err
	}
	for _, dir := range []string{".", inboxDir, sentDir, rejectedDir} {
		if err := watcher.Add(dir, filepath.Join(s.root.Name(), dir)); err != nil {
			return nil, errors.Join(err, watcher.Close())
		}
	}
	context.AfterFunc(ctx, func() { _ = watcher.Close() })
	return changed, nil
}

func missing(err error) bool { return errors.Is(err, fs.ErrNotExist) }

// unlessMissing is for a step that an earlier try may have done.
func unlessMissing(err error) error {
	if missing(err) {
		return nil
	}
	return err
}

// gone tells a file that has been filed away from a link that leads nowhere.
func (s *Spool) gone(name string) bool {
	_, err := s.root.Lstat(name)
	return missing(err)
}

// transient reports a failure to read that is the machine's fault, and not the file's.
func transient(err error) bool {
	return errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) || errors.Is(err, syscall.ENOMEM) || errors.Is(err, syscall.EIO)
}

// InboxOf returns the folder into which letters arrive, of the spool in dir.
func InboxOf(dir string) string { return filepath.Join(dir, inboxDir) }

// OutboxOf returns the only folder that the tool writes to, of the spool in dir.
func OutboxOf(dir string) string { return filepath.Join(dir, outboxDir) }
