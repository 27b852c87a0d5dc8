package adapter

import (
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
)

// maxEntry is far more than any entry needs. None holds a message's text.
const maxEntry = 16 << 10

// Kind says what an entry records.
type Kind string

// What is seen of a runtime.
const (
	// KindSession says that the runtime now shows Session, and takes messages at Endpoint.
	KindSession  Kind = "session"
	KindActivity Kind = "activity"
	// KindIncluded says that a text with this Digest, naming Delivery, entered Session.
	KindIncluded Kind = "included"
	// KindFault says that messages or evidence may no longer get through, for Reason.
	KindFault Kind = "fault"
	// KindUnavailable says that the runtime failed its handshake, for Reason.
	KindUnavailable Kind = "unavailable"
)

// What the helper has done.
const (
	// KindBound says that the operator confirmed Session.
	KindBound Kind = "bound"
	// KindWoken counts a peer's message against the rate limit.
	KindWoken Kind = "woken"
)

// Entry is one line of a journal.
type Entry struct {
	Kind Kind `json:"kind"`
	// At is when it happened, which may be well before it was written.
	At       time.Time    `json:"at"`
	Session  string       `json:"session,omitempty"`
	Endpoint Endpoint     `json:"endpoint,omitzero"`
	Activity api.Activity `json:"activity,omitempty"`
	Delivery string       `json:"delivery,omitempty"`
	Digest   string       `json:"digest,omitempty"`
	Reason   string       `json:"reason,omitempty"`
}

// Endpoint is where a runtime takes messages.
type Endpoint struct {
	Socket string `json:"socket"`
	Token  string `json:"token,omitempty"`
}

// Digest identifies a text exactly.
func Digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

// Journal is the path of a file of entries, to which any number of processes append.
type Journal string

// JournalIn returns the journal of the launch in dir.
func JournalIn(dir string) Journal { return Journal(filepath.Join(dir, "journal.jsonl")) }

// Append adds entries in one write, dating those that have no time. They outlast
// every process but not the machine, and neither does the agent.
func (j Journal) Append(entries ...Entry) error {
	// The first line break ends whatever a full disk left of an earlier line.
	lines := []byte("\n")
	for _, entry := range entries {
		if entry.At.IsZero() {
			entry.At = time.Now()
		}
		line, err := json.Marshal(entry)
		if err != nil {
			return err
		}
		lines = append(append(lines, line...), '\n')
	}
	file, err := os.OpenFile(string(j), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = file.Write(lines)
	return errors.Join(err, file.Close())
}

// Read calls take with each whole entry from offset on, and returns the offset to go on from.
func (j Journal) Read(offset int64, take func(Entry)) (int64, error) {
	file, err := os.Open(string(j))
	if err != nil {
		return offset, err
	}
	defer file.Close()
	if _, err := file.Seek(offset, io.SeekStart); err != nil {
		return offset, err
	}
	for lines := bufio.NewReaderSize(file, maxEntry); ; {
		line, err := lines.ReadSlice('\n')
		if errors.Is(err, io.EOF) {
			return offset, nil
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return offset, err
		}
		offset += int64(len(line))
		var entry Entry
		if json.Unmarshal(line, &entry) == nil {
			take(entry)
		}
	}
}
