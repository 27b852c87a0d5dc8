package engine

import (
	"crypto/sha256"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
)

// Prompt renders the whole request as one prompt, for an agent or a host. The
// text marks where each image belongs. A lone user message stays as it was typed.
// [Plan.Accept] takes the answer.
func (p *Plan) Prompt() (text string, images []inference.Image) {
	history, attachments := transcript(p.request.Messages)
	for _, part := range attachments {
		if part.Image != nil {
			images = append(images, *part.Image)
		}
	}
	return paragraphs(history, p.envelopeRule(), p.outputRule()), images
}

// flatten turns a history into at most one system message and one user message.
func flatten(messages []inference.Message) []inference.Message {
	count := leadingSystem(messages)
	var flat []inference.Message
	if count > 0 {
		var texts []string
		for _, message := range messages[:count] {
			for _, part := range message.Parts {
				texts = append(texts, part.Text)
			}
		}
		flat = append(flat, inference.TextMessage(inference.RoleSystem, paragraphs(texts...)))
	}
	rest := messages[count:]
	if isLoneUser(rest) {
		return append(flat, rest[0])
	}
	text, attachments := transcript(rest)
	user := inference.TextMessage(inference.RoleUser, text)
	user.Parts = append(user.Parts, attachments...)
	return append(flat, user)
}

func isLoneUser(messages []inference.Message) bool {
	return len(messages) == 1 && messages[0].Role == inference.RoleUser
}

// transcript keeps every text verbatim. It only grows at its end as a
// conversation goes on, so a provider's prompt cache still serves it.
func transcript(messages []inference.Message) (text string, attachments []inference.Part) {
	var w transcriber
	if isLoneUser(messages) {
		w.parts(messages[0].Parts)
		return w.text.String(), w.attachments
	}
	w.tag = unforgeableTag(messages)
	fmt.Fprintf(&w.text, "The conversation so far follows, one <%s> element for each message. Write only the assistant's next message, without such tags.\n", w.tag)
	for _, message := range messages {
		w.message(message)
	}
	return w.text.String(), w.attachments
}

type transcriber struct {
	tag         string
	text        strings.Builder
	attachments []inference.Part
}

func (w *transcriber) message(message inference.Message) {
	if len(message.Parts) > 0 || len(message.Calls) == 0 {
		fmt.Fprintf(&w.text, "\n<%s role=%q", w.tag, message.Role)
		if message.Role == inference.RoleTool {
			fmt.Fprintf(&w.text, " result_of=%q", message.CallID)
		}
		if message.Failed {
			w.text.WriteString(` failed="true"`)
		}
		w.text.WriteString(">\n")
		w.parts(message.Parts)
		fmt.Fprintf(&w.text, "\n</%s>\n", w.tag)
	}
	for _, call := range message.Calls {
		fmt.Fprintf(&w.text, "\n<%s role=\"assistant\" calls=%q id=%q>\n%s\n</%[1]s>\n", w.tag, call.Name, call.ID, call.Arguments)
	}
}

func (w *transcriber) parts(parts []inference.Part) {
	for i, part := range parts {
		if i > 0 {
			w.text.WriteByte('\n')
		}
		if part.IsText() {
			w.text.WriteString(part.Text)
			continue
		}
		kind := "image"
		if part.PDF != nil {
			kind = "PDF"
		}
		w.attachments = append(w.attachments, part)
		fmt.Fprintf(&w.text, "[attached %s %d]", kind, len(w.attachments))
	}
}

// unforgeableTag returns a tag that no text in the history can close, so that a
// function's result cannot pose as the user or the system.
func unforgeableTag(messages []inference.Message) string {
	const plain = "message"
	digest, clash := sha256.New(), false
	note := func(text string) {
		if strings.Contains(text, "</"+plain) || strings.Contains(text, "<"+plain) {
			clash = true
			_, _ = io.WriteString(digest, text) // a hash takes every write
		}
	}
	for _, message := range messages {
		for _, part := range message.Parts {
			note(part.Text)
		}
		for _, call := range message.Calls {
			note(call.Arguments)
		}
	}
	if !clash {
		return plain
	}
	return fmt.Sprintf("%s-%x", plain, digest.Sum(nil)[:8])
}

func paragraphs(texts ...string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), "\n\n")
}
