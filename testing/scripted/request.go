package scripted

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"
)

// Role says whose a [Message] is.
type Role string

// The roles. A developer message is a system message inside the conversation.
const (
	User      Role = "user"
	Assistant Role = "assistant"
	Developer Role = "developer"
	// Called is a function call that the assistant made.
	Called Role = "call"
	// Returned is the result of a function call.
	Returned Role = "result"
)

// Message is one block of a conversation: a text, an image, a call or a result.
// A wire message with several blocks becomes several of these, so the way that
// a CLI groups blocks makes no difference.
type Message struct {
	Role Role
	// Text is the text, a call's JSON arguments, or a result's output.
	Text string
	// Image is the data URL of a picture or a PDF.
	Image string
	// Name is the called function, without any prefix that the CLI added.
	Name string
	// CallID pairs a call with its result.
	CallID string
}

// Tool is a function or native tool offered to the model.
type Tool struct {
	// Name lacks any prefix that the CLI added, and WireName has it.
	Name, WireName string
	Description    string
	Schema         json.RawMessage

	namespace string
}

// Request is one model call. Body holds all of it; the other fields leave out
// the text that Claude Code adds to every request, which is in Notes.
type Request struct {
	Provider Provider
	// Index counts the earlier requests of the same script.
	Index    int
	Model    string
	System   string
	Messages []Message
	// Breakpoints are those of the Messages that end a prefix to be cached.
	Breakpoints []Message
	// Notes are Claude Code's identity lines, reminders and command records.
	Notes []string
	// Tools lacks Claude Code's placeholder and its schema-output tool.
	Tools []Tool
	// Schema is the output schema, however the CLI asks for it.
	Schema json.RawMessage
	Effort string
	// CacheKey is Codex's prompt cache key, or Claude Code's session ID.
	CacheKey string
	Header   http.Header
	Body     []byte
	Received time.Time
	// WebSocket says that the request came over one. Body is then what HTTPS would have carried.
	WebSocket bool

	stream     bool
	script     *Script // nil if none took it
	probe      bool    // Claude Code checking that a model exists
	compaction bool    // Codex asking for an opaque summary
	schemaTool bool    // the schema is to be met by calling a tool
	done       chan struct{}
	abandoned  bool // readable once done is closed
}

func newRequest(header http.Header, body []byte) *Request {
	return &Request{Header: header, Body: body, Received: time.Now(), done: make(chan struct{})}
}

// Contains reports whether text occurs anywhere in the request.
func (r *Request) Contains(text string) bool {
	quoted := verbatim(text)
	return strings.Contains(string(r.Body), quoted[1:len(quoted)-1])
}

// Last returns the conversation's last message, or the zero one.
func (r *Request) Last() Message {
	if len(r.Messages) == 0 {
		return Message{}
	}
	return r.Messages[len(r.Messages)-1]
}

// Texts returns the text of each message in a role, in order.
func (r *Request) Texts(role Role) []string {
	var texts []string
	for _, m := range r.Messages {
		if m.Role == role && m.Image == "" {
			texts = append(texts, m.Text)
		}
	}
	return texts
}

// Images returns the conversation's images and PDFs as data URLs.
func (r *Request) Images() []string {
	var images []string
	for _, m := range r.Messages {
		if m.Image != "" {
			images = append(images, m.Image)
		}
	}
	return images
}

// ToolNames returns the names of the offered tools, sorted.
func (r *Request) ToolNames() []string {
	var names []string
	for _, tool := range r.Tools {
		names = append(names, tool.Name)
	}
	slices.Sort(names)
	return names
}

// Abandoned waits for the exchange to end, and reports whether the CLI hung up
// while the reply was waiting in a [Delay], [Hold] or [Hang].
func (r *Request) Abandoned(tb testing.TB) bool {
	tb.Helper()
	select {
	case <-r.done:
	case <-time.After(patience):
		tb.Fatalf("the model's reply is still open after %v", patience)
	}
	return r.abandoned
}

func (r *Request) tool(name string) (Tool, bool) {
	i := slices.IndexFunc(r.Tools, func(t Tool) bool { return t.Name == name || t.WireName == name })
	if i < 0 {
		return Tool{Name: name, WireName: name}, false
	}
	return r.Tools[i], true
}

// markers lists the request's markers, the most decisive first.
func (r *Request) markers() []string {
	var markers []string
	for _, m := range r.Messages {
		markers = append(markers, Markers(m.Text)...)
	}
	slices.Reverse(markers)
	return append(markers, Markers(string(r.Body))...)
}

// blocks is message content, which both formats also allow to be a string.
type blocks []block

// block has the fields of a content block in either format.
type block struct {
	Type     string `json:"type"`
	Text     string `json:"text"`
	ImageURL string `json:"image_url"`
	Source   struct {
		MediaType string `json:"media_type"`
		Data      string `json:"data"`
	} `json:"source"`
	ID        string          `json:"id"`
	Name      string          `json:"name"`
	Input     json.RawMessage `json:"input"`
	ToolUseID string          `json:"tool_use_id"`
	Content   blocks          `json:"content"`
	IsError   bool            `json:"is_error"`

	CacheControl *cacheControl `json:"cache_control"`
	// plain says that the block stands for content that was a string.
	plain bool
}

type cacheControl struct {
	TTL string `json:"ttl"`
}

func (b *blocks) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return json.Unmarshal(data, (*[]block)(b))
	}
	*b = blocks{{Type: "text", plain: true}}
	return json.Unmarshal(data, &(*b)[0].Text)
}

func (b block) image() string {
	if b.Type == "image" || b.Type == "document" {
		return "data:" + b.Source.MediaType + ";base64," + b.Source.Data
	}
	return b.ImageURL
}

// addResult appends a function's result, and then any images in it.
func (r *Request) addResult(callID string, content blocks) {
	var texts []string
	var images []Message
	for i, b := range content {
		// Claude Code ends a result's text with a line break before it adds a note.
		if i+1 < len(content) && r.Provider == Claude && strings.HasPrefix(content[i+1].Text, "<system-reminder>") {
			b.Text = strings.TrimSuffix(b.Text, "\n")
		}
		if image := b.image(); image != "" {
			images = append(images, Message{Role: Returned, CallID: callID, Image: image})
		} else if text := r.withoutNotes(b.Text); text != "" {
			texts = append(texts, text)
		}
	}
	r.Messages = append(r.Messages, Message{Role: Returned, CallID: callID, Text: strings.Join(texts, "\n")})
	r.Messages = append(r.Messages, images...)
}

// addContent appends a text or image block, and drops any other.
func (r *Request) addContent(role Role, b block) {
	if m := (Message{Role: role, Text: r.withoutNotes(b.Text), Image: b.image()}); m.Text != "" || m.Image != "" {
		r.Messages = append(r.Messages, m)
	}
}

func (r *Request) addSystem(text string) {
	if r.System != "" && text != "" {
		r.System += "\n"
	}
	r.System += text
}

// bareName strips the prefix that a CLI gives to an MCP server's tool.
func bareName(name string) string {
	if rest, ok := strings.CutPrefix(name, "mcp__"); ok {
		if _, bare, ok := strings.Cut(rest, "__"); ok {
			return bare
		}
	}
	return name
}
