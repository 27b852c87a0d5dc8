package driver

import "slices"

// Message is a person's, for a turn that is under way.
type Message struct {
	// ID is a UUID, by which the CLI reports that it has taken the message.
	ID   string `json:"id"`
	Text string `json:"text"`
}

// Steered says that a [Message] has entered the session.
type Steered struct{ ID string }

func (Steered) observation() {}

// Pass reports whether a message is now to be sent to the CLI, which is true at most once.
func (t *Turn) Pass(message Message) bool {
	if t.Outcome.Done || t.StopAsked || t.Interrupted || slices.Contains(t.Passed, message.ID) {
		return false
	}
	t.Passed, t.Unread = append(t.Passed, message.ID), append(t.Unread, message.ID)
	return true
}

// Read records that the CLI has taken a message. Any other ID is ignored.
func (t *Turn) Read(step *Step, id string) {
	if i := slices.Index(t.Unread, id); i >= 0 {
		t.Unread = slices.Delete(t.Unread, i, i+1)
		step.Observe(Steered{ID: id})
	}
}
