package spool

import (
	"fmt"
	"path"
	"slices"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

const readNote = "read."

// Unread returns the letters that the agent has yet to see, oldest first.
func (s *Spool) Unread() ([]nodeproto.Letter, error) { return s.UnreadAfter(0, maxEntries) }

// UnreadAfter returns up to limit of the unread letters whose Seq is above seq.
func (s *Spool) UnreadAfter(seq int64, limit int) ([]nodeproto.Letter, error) {
	// The notes come first: a letter leaves the inbox before its note goes.
	notes, err := s.names(outboxDir)
	if err != nil {
		return nil, err
	}
	names, err := s.queue(inboxDir)
	if err != nil {
		return nil, err
	}
	var letters []nodeproto.Letter
	for _, name := range names {
		if _, noted := slices.BinarySearch(notes, readNote+idOf(name)); noted || name < ordered(seq+1, "") {
			continue
		}
		letter, err := s.readLetter(path.Join(inboxDir, name))
		if missing(err) {
			continue
		} else if err != nil {
			return nil, err
		}
		if letters = append(letters, letter); len(letters) == limit {
			break
		}
	}
	return letters, nil
}

func (s *Spool) readLetter(name string) (letter nodeproto.Letter, err error) {
	text, err := s.read(name, &letter)
	letter.Text = text
	return letter, err
}

// inInbox returns the path of a letter that is in the inbox, or nothing.
func (s *Spool) inInbox(deliveryID string) (string, error) {
	names, err := s.names(inboxDir)
	for _, name := range names {
		if idOf(name) == deliveryID {
			return path.Join(inboxDir, name), nil
		}
	}
	return "", err
}

// Letter returns a letter, and whether it is still in the inbox.
func (s *Spool) Letter(deliveryID string) (letter nodeproto.Letter, waiting bool, err error) {
	unknown := api.Errorf(api.CodeNotFound, "there is no delivery %.80q; take a delivery_id from list", deliveryID)
	if !plainName.MatchString(deliveryID) {
		return letter, false, unknown
	}
	name, err := s.inInbox(deliveryID)
	if err != nil {
		return letter, false, err
	}
	if name != "" {
		if letter, err = s.readLetter(name); !missing(err) {
			return letter, true, err
		}
	}
	if letter, err = s.readLetter(path.Join(readDir, deliveryID)); missing(err) {
		return letter, false, unknown
	}
	return letter, false, err
}

// Read returns a letter, and records that the agent has seen it.
func (s *Spool) Read(deliveryID string) (nodeproto.Letter, error) {
	letter, waiting, err := s.Letter(deliveryID)
	if err == nil && waiting {
		err = s.write(path.Join(outboxDir, readNote+deliveryID), struct{}{}, "", durable)
	}
	return letter, err
}

// deliver stores letters in order, each once, and counts those that are on disk.
func (s *Spool) deliver(letters []nodeproto.Letter) (stored int, err error) {
	roster, err := s.Roster()
	if err != nil {
		return 0, err
	}
	lock, err := s.lock(inboxDir)
	if err != nil {
		return 0, err
	}
	defer lock.Close()
	names, err := s.names(inboxDir)
	if err != nil {
		return 0, err
	}
	files, size, err := s.usage(inboxDir, outboxDir, rejectedDir)
	if err != nil {
		return 0, err
	}
	for i, letter := range letters {
		if !plainName.MatchString(letter.DeliveryID) {
			return i, fmt.Errorf("%q cannot name a delivery", letter.DeliveryID)
		}
		name, text := ordered(letter.Seq, letter.DeliveryID), letter.Text
		if _, err := s.root.Lstat(path.Join(readDir, letter.DeliveryID)); err == nil || slices.Contains(names, name) {
			// A helper may have died between storing it and making that durable.
			if err := s.sync(inboxDir); err != nil {
				return i, err
			}
			continue
		}
		names, files, size = append(names, name), files+1, size+int64(len(text))
		if limits := roster.Limits; len(names) > limits.InboxMessages || files > limits.SpoolFiles || size > limits.SpoolSize {
			return i, api.Errorf(api.CodeQueueFull, "the mailbox is full; see limits.inbox_messages, limits.spool_files and limits.spool_size")
		}
		letter.Text = ""
		if err := s.write(path.Join(inboxDir, name), letter, text, durable); err != nil {
			return i, err
		}
	}
	return len(letters), nil
}

// shelve moves a letter that the agent has seen out of the inbox.
func (s *Spool) shelve(deliveryID string) error {
	lock, err := s.lock(inboxDir)
	if err != nil {
		return err
	}
	defer lock.Close()
	name, err := s.inInbox(deliveryID)
	if name == "" {
		return err
	}
	return s.root.Rename(name, path.Join(readDir, deliveryID))
}
