package scripted

import (
	"encoding/json"
	"slices"
	"strings"
)

const (
	claudeSchemaTool  = "StructuredOutput"
	claudePlaceholder = "DeferredToolPlaceholder"
)

type claudeRequest struct {
	Model     string `json:"model"`
	MaxTokens int    `json:"max_tokens"`
	Stream    bool   `json:"stream"`
	System    blocks `json:"system"`
	Messages  []struct {
		Role    Role   `json:"role"`
		Content blocks `json:"content"`
	} `json:"messages"`
	Tools []struct {
		Name        string          `json:"name"`
		Description string          `json:"description"`
		Schema      json.RawMessage `json:"input_schema"`

		CacheControl *cacheControl `json:"cache_control"`
	} `json:"tools"`
	OutputConfig struct {
		Effort string `json:"effort"`
		Format struct {
			Schema json.RawMessage `json:"schema"`
		} `json:"format"`
	} `json:"output_config"`

	size int
}

func parseClaude(r *Request) (*claudeRequest, error) {
	wire := &claudeRequest{size: len(r.Body)}
	if err := json.Unmarshal(r.Body, wire); err != nil {
		return nil, err
	}
	r.Provider, r.stream, r.probe = Claude, wire.Stream, wire.MaxTokens == 1
	r.Model, r.CacheKey = wire.Model, r.Header.Get("X-Claude-Code-Session-Id")
	r.Effort, r.Schema = wire.OutputConfig.Effort, wire.OutputConfig.Format.Schema
	for _, b := range wire.System {
		r.addSystem(r.withoutNotes(b.Text))
	}
	for _, t := range wire.Tools {
		switch t.Name {
		case claudePlaceholder:
		case claudeSchemaTool:
			r.Schema, r.schemaTool = t.Schema, true
		default:
			r.Tools = append(r.Tools, Tool{Name: bareName(t.Name), Description: t.Description, Schema: t.Schema, WireName: t.Name})
		}
	}
	for _, m := range wire.Messages {
		for _, b := range m.Content {
			first := len(r.Messages)
			if r.addClaudeBlock(m.Role, b); first < len(r.Messages) && b.CacheControl != nil {
				r.Breakpoints = append(r.Breakpoints, r.Messages[first])
			}
		}
	}
	return wire, nil
}

func (r *Request) addClaudeBlock(role Role, b block) {
	switch {
	case role == "system":
		r.Notes = append(r.Notes, b.Text)
	case b.Type == "tool_use":
		r.Messages = append(r.Messages, Message{Role: Called, Name: bareName(b.Name), CallID: b.ID, Text: string(b.Input)})
	case b.Type == "tool_result":
		r.addResult(b.ToolUseID, b.Content)
	default:
		r.addContent(role, b)
	}
}

// withoutNotes moves what Claude Code added to a text into Notes.
func (r *Request) withoutNotes(text string) string {
	if r.Provider != Claude {
		return text
	}
	openings := []string{
		"x-anthropic-billing-header:", "You are a Claude agent, built on", "You are Claude Code, Anthropic's official CLI",
		"<local-command-", "<command-name>",
	}
	if slices.ContainsFunc(openings, func(opening string) bool { return strings.HasPrefix(text, opening) }) {
		r.Notes = append(r.Notes, text)
		return ""
	}
	for {
		before, rest, _ := strings.Cut(text, "<system-reminder>")
		note, after, found := strings.Cut(rest, "</system-reminder>")
		if !found {
			return text
		}
		r.Notes = append(r.Notes, note)
		text = strings.TrimRight(before, "\n") + strings.TrimLeft(after, "\n")
	}
}
