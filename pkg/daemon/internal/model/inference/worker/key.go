package worker

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"hash"
	"io"
	"strconv"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
)

// Key identifies settings, or a conversation up to some message.
type Key [sha256.Size]byte

// Key returns the same value for equal settings, and only for those.
func (s Settings) Key() Key {
	d := Digest{sha256.New()}
	d.write(s.Model, s.Effort, s.System, string(s.Schema))
	for _, function := range s.Functions {
		d.write(function.Name, function.Description, string(function.Parameters))
	}
	return d.Key()
}

// Digest identifies a growing conversation.
type Digest struct{ sum hash.Hash }

// NewDigest starts on one principal's conversation.
func NewDigest(principal string, settings Key) Digest {
	d := Digest{sha256.New()}
	d.write(principal, string(settings[:]))
	return d
}

// Add appends messages.
func (d Digest) Add(messages ...inference.Message) {
	for _, message := range messages {
		d.write("message", string(message.Role), message.CallID, strconv.FormatBool(message.Failed))
		for _, part := range message.Parts {
			switch {
			case part.Image != nil:
				d.write("image", part.Image.MediaType, string(part.Image.Data))
			case part.PDF != nil:
				d.write("pdf", part.PDF.Name, string(part.PDF.Data))
			default:
				d.write("text", part.Text)
			}
		}
		for _, call := range message.Calls {
			d.write("call", call.ID, call.Name, canonicalJSON(call.Arguments))
		}
	}
}

// AddAnswer appends a result, as a caller will send it back.
func (d Digest) AddAnswer(result inference.Result) {
	message := inference.Message{Role: inference.RoleAssistant, Calls: result.Calls}
	if result.Text != "" {
		message.Parts = []inference.Part{{Text: result.Text}}
	}
	d.Add(message)
}

// Key identifies what has been added so far.
func (d Digest) Key() Key { return Key(d.sum.Sum(nil)) }

// write puts its length before each field, so that no two lists of fields read alike.
func (d Digest) write(fields ...string) {
	for _, field := range fields {
		_ = binary.Write(d.sum, binary.LittleEndian, int64(len(field)))
		_, _ = io.WriteString(d.sum, field)
	}
}

// canonicalJSON undoes the changes of spacing and key order that an SDK makes
// when it parses a call's arguments and sends them back.
func canonicalJSON(text string) string {
	// Decoding so many values would take far more memory than their text. At worst, the turn is replayed.
	const maxValues = 100_000
	if strings.Count(text, ",")+strings.Count(text, "[") > maxValues {
		return text
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var value any
	if !json.Valid([]byte(text)) || decoder.Decode(&value) != nil {
		return text
	}
	canonical, err := json.Marshal(value)
	if err != nil {
		return text
	}
	return string(canonical)
}
