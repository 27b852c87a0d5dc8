package spool

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"path"
	"reflect"
	"slices"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

// Posting is a message that the agent wrote. It is pending until it has a Message or a Refusal.
type Posting struct {
	api.OutboxMessage
	Message *api.BusMessage `json:"message,omitempty"`
	Refusal *api.Refusal    `json:"refusal,omitempty"`
}

// Pending reports whether the controller has yet to answer.
func (p Posting) Pending() bool { return p.Message == nil && p.Refusal == nil }

// hashOf makes a file's name of any key.
func hashOf(key string) string {
	sum := sha256.Sum256([]byte(key))
	return hex.EncodeToString(sum[:16])
}

func (s *Spool) readPosting(name string, limit int64) (posting Posting, err error) {
	text, err := s.readUpTo(name, limit, &posting)
	if posting.Text = text; posting.Message != nil {
		posting.Message.Text = text
	}
	return posting, err
}

func (s *Spool) writePosting(name string, posting Posting, keep durability) error {
	text := posting.Text
	if posting.Text = ""; posting.Message != nil {
		bare := *posting.Message
		bare.Text, posting.Message = "", &bare
	}
	return s.write(name, posting, text, keep)
}

// Posting returns the message with this key, wherever it has got to.
func (s *Spool) Posting(key string) (posting Posting, found bool, err error) {
	pending, err := s.queue(outboxDir)
	if err != nil {
		return posting, false, err
	}
	// A receipt is written before its message goes, so they are looked for on both sides of that.
	hash := hashOf(key)
	receipts := []string{path.Join(sentDir, hash), path.Join(rejectedDir, hash)}
	places := receipts
	if i := slices.IndexFunc(pending, func(name string) bool { return idOf(name) == hash }); i >= 0 {
		places = slices.Concat(receipts, []string{path.Join(outboxDir, pending[i])}, receipts)
	}
	for _, place := range places {
		if posting, err = s.readPosting(place, maxOwnFile); !missing(err) {
			return posting, err == nil, err
		}
	}
	return Posting{}, false, nil
}

// Post puts a message in the outbox, durably. If its key has been used for the
// same message, that one is returned instead.
func (s *Spool) Post(message api.OutboxMessage) (Posting, error) {
	roster, err := s.Roster()
	if err != nil {
		return Posting{}, err
	}
	if err := cmp.Or(nodeproto.CheckKey(message.IdempotencyKey), nodeproto.CheckMessage(message.SendBusMessage, roster.Limits)); err != nil {
		return Posting{}, err
	}
	lock, err := s.lock(outboxDir)
	if err != nil {
		return Posting{}, err
	}
	defer lock.Close()
	earlier, found, err := s.Posting(message.IdempotencyKey)
	if found && !reflect.DeepEqual(earlier.SendBusMessage, message.SendBusMessage) {
		return Posting{}, api.Errorf(api.CodeIdempotencyConflict, "the key %s was used for a different message; corrected content needs a new key", message.IdempotencyKey)
	}
	if found || err != nil {
		return earlier, err
	}
	pending, err := s.queue(outboxDir)
	if err == nil {
		err = s.checkRoom(len(pending), len(message.Text), roster.Limits)
	}
	if err != nil {
		return Posting{}, err
	}
	posting := Posting{OutboxMessage: message}
	return posting, s.writePosting(path.Join(outboxDir, after(pending, hashOf(message.IdempotencyKey))), posting, durable)
}

// checkRoom leaves half of the spool to the inbox, which an agent's own refused messages must not block.
func (s *Spool) checkRoom(pending, bytes int, limits nodeproto.SpoolLimits) error {
	files, size, err := s.usage(outboxDir, rejectedDir)
	switch {
	case err != nil:
		return err
	case pending >= limits.OutboxMessages:
		return api.Errorf(api.CodeQueueFull, "%d messages wait in the outbox, which is limits.outbox_messages; send this again once they have gone", pending)
	case files >= limits.SpoolFiles/2 || size+int64(bytes) > limits.SpoolSize/2:
		return api.Errorf(api.CodeQueueFull, "pending and refused messages fill their half of the mailbox; the owner can raise limits.spool_files and limits.spool_size")
	}
	return nil
}

// Held returns why the controller last left the outbox alone, or nil.
func (s *Spool) Held() (why *api.Error, err error) {
	_, err = s.read(heldFile, &why)
	return why, unlessMissing(err)
}

// Rejected returns the messages that were refused for good, in the order of their refusal.
func (s *Spool) Rejected() ([]Posting, error) {
	names, err := s.names(rejectedDir)
	if err != nil {
		return nil, err
	}
	postings := make([]Posting, len(names))
	for i, name := range names {
		if postings[i], err = s.readPosting(path.Join(rejectedDir, name), maxOwnFile); err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(postings, func(a, b Posting) int {
		return cmp.Or(a.Refusal.Time.Compare(b.Refusal.Time), a.CreatedAt.Compare(b.CreatedAt))
	})
	return postings, nil
}

// Outgoing returns up to limit of the pending messages, oldest first. A file that
// is no message comes with its fault, to be refused rather than block the others.
func (s *Spool) Outgoing(limit int) ([]nodeproto.Outgoing, error) {
	names, err := s.queue(outboxDir)
	if err != nil || len(names) == 0 {
		return nil, err
	}
	roster, err := s.Roster()
	if err != nil {
		return nil, err
	}
	var messages []nodeproto.Outgoing
	for _, name := range names[:min(limit, len(names))] {
		posting, err := s.readPosting(path.Join(outboxDir, name), roster.Limits.SpoolFile)
		switch {
		case missing(err) && s.gone(path.Join(outboxDir, name)):
		case transient(err):
			return nil, err
		case err != nil:
			messages = append(messages, nodeproto.Outgoing{File: name, Fault: err.Error()})
		default:
			messages = append(messages, nodeproto.Outgoing{File: name, OutboxMessage: posting.OutboxMessage})
		}
	}
	return messages, nil
}

// settleMessage files a message away with the controller's answer.
func (s *Spool) settleMessage(receipt nodeproto.Receipt, limits nodeproto.SpoolLimits) error {
	if !orderedName.MatchString(receipt.File) {
		return fmt.Errorf("%q cannot name a message", receipt.File)
	}
	name := path.Join(outboxDir, receipt.File)
	posting, err := s.readPosting(name, limits.SpoolFile)
	switch {
	case s.gone(name):
		return nil
	case transient(err):
		return err
	}
	posting.Message, posting.Refusal = receipt.Message, receipt.Refusal
	if receipt.Refusal != nil {
		posting.IdempotencyKey = receipt.Refusal.ID
		err = s.writePosting(path.Join(rejectedDir, hashOf(receipt.Refusal.ID)), posting, durable)
	} else {
		// The controller has the message, and gives the same receipt for its key again.
		err = s.writePosting(path.Join(sentDir, hashOf(posting.IdempotencyKey)), posting, replaceable)
	}
	if err != nil {
		return err
	}
	return s.root.RemoveAll(name)
}

// settle files away all that the controller has committed.
func (s *Spool) settle(settlement nodeproto.Settlement) error {
	roster, err := s.Roster()
	if err != nil {
		return err
	}
	for _, report := range settlement.Reports {
		if err := s.settleReport(report); err != nil {
			return err
		}
	}
	if len(settlement.Receipts) > 0 {
		if err := unlessMissing(s.root.Remove(heldFile)); err != nil {
			return err
		}
	}
	for _, receipt := range settlement.Receipts {
		if err := s.settleMessage(receipt, roster.Limits); err != nil {
			return err
		}
	}
	if settlement.Held == nil {
		return nil
	}
	return s.write(heldFile, settlement.Held, "", durable)
}
