package spool

import "path/filepath"

// InboxOf returns the folder into which letters arrive, of the spool in dir.
func InboxOf(dir string) string { return filepath.Join(dir, inboxDir) }

// OutboxOf returns the only folder that the tool writes to, of the spool in dir.
func OutboxOf(dir string) string { return filepath.Join(dir, outboxDir) }
