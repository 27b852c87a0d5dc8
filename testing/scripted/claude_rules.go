package scripted

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// The limits of the Messages API.
const (
	claudeMaxRequest     = 32 << 20
	claudeMaxToolName    = 128
	claudeMaxBreakpoints = 4
	claudeMaxImages      = 100
	claudeMaxImageBytes  = 5 << 20
	claudeMaxImageSide   = 8000
	// With more than claudeManyImages, each has the smaller side claudeManyImageSide.
	claudeManyImages, claudeManyImageSide = 20, 2000
)

var claudeRules = []rule[*claudeRequest]{
	{"request size", "Claude API docs, Errors: Request size limits", claudeRequestSize},
	{"last message", "Claude API docs, Errors: Prefill not supported", claudeLastMessage},
	{"empty message", "Claude API reference, Create a Message", claudeEmptyMessage},
	{"blank text", "anthropics/claude-code#23440", eachClaudeBlock(claudeBlankText)},
	{"call ID and name", "Claude API reference, Create a Message: ToolUseBlockParam", eachClaudeBlock(claudeCallFields)},
	{"unique call IDs", "Claude API docs, Handle tool calls", claudeUniqueCalls},
	{"results follow calls", "Claude API docs, Handle tool calls", claudeCallOrder},
	{"error result", "the service's message, as clients quote it", eachClaudeBlock(claudeErrorResult)},
	{"tool name", "Claude API reference, Create a Message: Tool", claudeToolNames},
	{"schema root", "anthropics/claude-code#7876", eachClaudeSchema(claudeSchemaRoot)},
	{"schema draft", "anthropics/claude-code#1690", eachClaudeSchema(claudeSchemaDraft)},
	{"property name", "beautyfree/appstore-connect-mcp#1", eachClaudeSchema(claudePropertyNames)},
	{"breakpoint count", "tghamm/Anthropic.SDK#50", claudeBreakpointCount},
	{"breakpoint order", "Claude API docs, Prompt caching: Mixing different TTLs", claudeBreakpointOrder},
	{"image type", "Claude API docs, Vision", eachClaudeBlock(claudeImageType)},
	{"PDF", "anthropics/claude-code#5174", eachClaudeBlock(claudePDF)},
	{"image limits", "Claude API docs, Vision; anthropics/claude-code#4778", claudeImageLimits},
}

func anthropicError(status int, message string) object {
	const statusOverloaded = 529
	kind, known := map[int]string{
		http.StatusBadRequest: "invalid_request_error", http.StatusUnauthorized: "authentication_error",
		http.StatusForbidden: "permission_error", http.StatusNotFound: "not_found_error",
		http.StatusRequestEntityTooLarge: "request_too_large", http.StatusTooManyRequests: "rate_limit_error",
		statusOverloaded: "overloaded_error",
	}[status]
	if !known {
		kind = "api_error"
	}
	return object{"type": "error", "error": object{"type": kind, "message": message}, "request_id": newID("req")}
}

func claudeInvalid(format string, args ...any) *refusal {
	return &refusal{http.StatusBadRequest, anthropicError(http.StatusBadRequest, fmt.Sprintf(format, args...))}
}

// blocks yields each block of the system prompt and the messages, and those inside results, with its path.
func (r *claudeRequest) blocks(yield func(path string, b block) bool) {
	var walk func(path string, all blocks) bool
	walk = func(path string, all blocks) bool {
		for i, b := range all {
			at := fmt.Sprintf("%s.%d", path, i)
			if !yield(at, b) || !walk(at+".tool_result.content", b.Content) {
				return false
			}
		}
		return true
	}
	more := walk("system", r.System)
	for i := 0; more && i < len(r.Messages); i++ {
		more = walk(fmt.Sprintf("messages.%d.content", i), r.Messages[i].Content)
	}
}

func eachClaudeBlock(check func(path string, b block) *refusal) func(*claudeRequest) *refusal {
	return func(r *claudeRequest) *refusal {
		for path, b := range r.blocks {
			if refused := check(path, b); refused != nil {
				return refused
			}
		}
		return nil
	}
}

func eachClaudeSchema(problem func(text []byte) string) func(*claudeRequest) *refusal {
	return func(r *claudeRequest) *refusal {
		for i, tool := range r.Tools {
			if tool.Schema == nil { // a tool of the service's own
				continue
			}
			if found := problem(tool.Schema); found != "" {
				return claudeInvalid("tools.%d.custom.input_schema%s", i, found)
			}
		}
		return nil
	}
}

func claudeRequestSize(r *claudeRequest) *refusal {
	if r.size <= claudeMaxRequest {
		return nil
	}
	return &refusal{http.StatusRequestEntityTooLarge, anthropicError(http.StatusRequestEntityTooLarge, "Request exceeds the maximum size")}
}

func claudeLastMessage(r *claudeRequest) *refusal {
	switch {
	case len(r.Messages) == 0:
		return claudeInvalid("messages: at least one message is required")
	case r.Messages[len(r.Messages)-1].Role == Assistant:
		return claudeInvalid("This model does not support assistant message prefill. The conversation must end with a user message.")
	}
	return nil
}

func claudeEmptyMessage(r *claudeRequest) *refusal {
	for i, m := range r.Messages {
		if len(m.Content) == 0 && m.Role != "system" {
			return claudeInvalid("messages.%d: all messages must have non-empty content except for the optional final assistant message", i)
		}
	}
	return nil
}

func claudeBlankText(path string, b block) *refusal {
	field, _, _ := strings.Cut(path, ".")
	switch {
	case b.Type != "text" || strings.TrimSpace(b.Text) != "", b.plain && strings.Contains(path, "tool_result"):
		return nil
	case b.Text == "":
		return claudeInvalid("%s: text content blocks must be non-empty", field)
	}
	return claudeInvalid("%s: text content blocks must contain non-whitespace text", field)
}

func claudeCallFields(path string, b block) *refusal {
	switch {
	case b.Type != "tool_use":
	case !identifier.MatchString(b.ID):
		return claudeInvalid("%s.tool_use.id: String should match pattern '%s'", path, identifier)
	case !identifier.MatchString(b.Name) || len(b.Name) > claudeMaxToolName:
		return claudeInvalid("%s.tool_use.name: String should match pattern '^[a-zA-Z0-9_-]{1,%d}$'", path, claudeMaxToolName)
	case !bytes.HasPrefix(b.Input, []byte("{")):
		return claudeInvalid("%s.tool_use.input: Input should be a valid dictionary", path)
	}
	return nil
}

func claudeUniqueCalls(r *claudeRequest) *refusal {
	seen := map[string]bool{}
	for path, b := range r.blocks {
		if b.Type != "tool_use" {
			continue
		}
		if seen[b.ID] {
			return claudeInvalid("%s: `tool_use` ids must be unique", path)
		}
		seen[b.ID] = true
	}
	return nil
}

// claudeCallOrder wants each call's result at the start of the user's next turn. Adjacent messages of one role are one turn.
func claudeCallOrder(r *claudeRequest) *refusal {
	var open []string
	unanswered := func(i int) *refusal {
		return claudeInvalid("messages.%d: `tool_use` ids were found without `tool_result` blocks immediately after: %s. "+
			"Each `tool_use` block must have a corresponding `tool_result` block in the next message.", i, strings.Join(open, ", "))
	}
	for i, m := range r.Messages {
		sameTurn := m.Role == Assistant && (i == 0 || r.Messages[i-1].Role == Assistant)
		for j, b := range m.Content {
			switch at := slices.Index(open, b.ToolUseID); {
			case b.Type == "tool_result" && at < 0:
				return claudeInvalid("messages.%d.content.%d: unexpected `tool_use_id` found in `tool_result` blocks: %s. "+
					"Each `tool_result` block must have a corresponding `tool_use` block in the previous message.", i, j, b.ToolUseID)
			case b.Type == "tool_result":
				open = slices.Delete(open, at, at+1)
			case len(open) > 0 && !sameTurn:
				return unanswered(i - 1)
			case b.Type == "tool_use":
				open = append(open, b.ID)
			}
			sameTurn = m.Role == Assistant
		}
	}
	if len(open) > 0 {
		return unanswered(len(r.Messages) - 1)
	}
	return nil
}

func claudeErrorResult(path string, b block) *refusal {
	switch {
	case !b.IsError:
	case len(b.Content) == 0 || b.Content[0].plain && b.Content[0].Text == "":
		return claudeInvalid("%s.tool_result: content cannot be empty if `is_error` is true", path)
	case slices.ContainsFunc(b.Content, func(inner block) bool { return inner.Type != "text" }):
		return claudeInvalid("%s.tool_result: all content must be type `text` if `is_error` is true", path)
	}
	return nil
}

func claudeToolNames(r *claudeRequest) *refusal {
	seen := map[string]bool{}
	for i, tool := range r.Tools {
		switch {
		case !identifier.MatchString(tool.Name) || len(tool.Name) > claudeMaxToolName:
			return claudeInvalid("tools.%d.custom.name: String should match pattern '^[a-zA-Z0-9_-]{1,%d}$'", i, claudeMaxToolName)
		case seen[tool.Name]:
			return claudeInvalid("tools: Tool names must be unique.")
		}
		seen[tool.Name] = true
	}
	return nil
}

func claudeSchemaRoot(text []byte) string {
	switch schema := decodeSchema(text); {
	case schema["type"] != "object":
		return ".type: Input should be 'object'"
	case hasAny(schema, "oneOf", "allOf", "anyOf"):
		return ": input_schema does not support oneOf, allOf, or anyOf at the top level"
	}
	return ""
}

var draft2020 = sync.OnceValue(func() *jsonschema.Schema {
	compiler := jsonschema.NewCompiler()
	// The service's patterns are not Go's, so any is taken.
	compiler.UseRegexpEngine(func(string) (jsonschema.Regexp, error) { return regexp.MustCompile(""), nil })
	return compiler.MustCompile(jsonschema.Draft2020.String()) // the library holds a copy
})

func claudeSchemaDraft(text []byte) string {
	if schema, err := jsonschema.UnmarshalJSON(bytes.NewReader(text)); err != nil || draft2020().Validate(schema) != nil {
		return ": JSON schema is invalid. It must match JSON Schema draft 2020-12 (https://json-schema.org/draft/2020-12)."
	}
	return ""
}

var claudeProperty = regexp.MustCompile(`^[a-zA-Z0-9_.-]{1,64}$`)

func claudePropertyNames(text []byte) string {
	return findInSchema(decodeSchema(text), nil, func(schema object, _ []string) string {
		for name := range subschemas("properties", schema["properties"]) {
			if !claudeProperty.MatchString(name) {
				return fmt.Sprintf(".properties: Property keys should match pattern '%s'", claudeProperty)
			}
		}
		return ""
	})
}

// breakpoints returns the lifetime of each cache breakpoint, in the order in which the service reads them.
func (r *claudeRequest) breakpoints() (lifetimes []string) {
	for _, tool := range r.Tools {
		if tool.CacheControl != nil {
			lifetimes = append(lifetimes, tool.CacheControl.TTL)
		}
	}
	for _, b := range r.blocks {
		if b.CacheControl != nil {
			lifetimes = append(lifetimes, b.CacheControl.TTL)
		}
	}
	return lifetimes
}

func claudeBreakpointCount(r *claudeRequest) *refusal {
	if count := len(r.breakpoints()); count > claudeMaxBreakpoints {
		return claudeInvalid("A maximum of %d blocks with cache_control may be provided. Found %d.", claudeMaxBreakpoints, count)
	}
	return nil
}

func claudeBreakpointOrder(r *claudeRequest) *refusal {
	short := false
	for _, lifetime := range r.breakpoints() {
		if lifetime == "1h" && short {
			return claudeInvalid("a ttl='1h' cache_control block must not come after a ttl='5m' cache_control block. " +
				"Note that blocks are processed in the following order: `tools`, `system`, `messages`.")
		}
		short = short || lifetime != "1h"
	}
	return nil
}

func claudeImageType(path string, b block) *refusal {
	if _, mediaType := readImage(b.Source.Data); b.Type == "image" && mediaType != b.Source.MediaType {
		return claudeInvalid("%s.image.source.base64.data: Image does not match the provided media type %s", path, b.Source.MediaType)
	}
	return nil
}

func claudePDF(path string, b block) *refusal {
	if b.Type != "document" {
		return nil
	}
	data, _ := base64.StdEncoding.DecodeString(b.Source.Data)
	if b.Source.MediaType != "application/pdf" || !bytes.HasPrefix(data, []byte("%PDF-")) || !bytes.Contains(data, []byte("%%EOF")) {
		return claudeInvalid("%s.pdf.source.base64.data: The PDF specified was not valid.", path)
	}
	return nil
}

func claudeImageLimits(r *claudeRequest) *refusal {
	count := 0
	for _, b := range r.blocks {
		if b.Type == "image" || b.Type == "document" {
			count++
		}
	}
	side, when := claudeMaxImageSide, ""
	switch {
	case count > claudeMaxImages:
		return claudeInvalid("too many images and documents: %d + 0 > %d", count, claudeMaxImages)
	case count > claudeManyImages:
		side, when = claudeManyImageSide, " for many-image requests"
	}
	for path, b := range r.blocks {
		switch size, _ := readImage(b.Source.Data); {
		case b.Type != "image":
		case len(b.Source.Data) > claudeMaxImageBytes:
			return claudeInvalid("%s.image.source.base64: image exceeds 5 MB maximum: %d bytes > %d bytes", path, len(b.Source.Data), claudeMaxImageBytes)
		case max(size.Width, size.Height) > side:
			return claudeInvalid("%s.image.source.base64.data: At least one of the image dimensions exceed max allowed size%s: %d pixels", path, when, side)
		}
	}
	return nil
}
