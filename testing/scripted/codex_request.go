package scripted

import (
	"cmp"
	"encoding/json"
)

type codexRequest struct {
	Model        string      `json:"model"`
	Instructions string      `json:"instructions"`
	Input        []codexItem `json:"input"`
	Tools        []codexTool `json:"tools"`
	CacheKey     string      `json:"prompt_cache_key"`
	Reasoning    codexEffort `json:"reasoning"`
	Text         struct {
		Format struct {
			Name   string          `json:"name"`
			Strict bool            `json:"strict"`
			Schema json.RawMessage `json:"schema"`
		} `json:"format"`
	} `json:"text"`

	// plan is [Account.CodexModels].
	plan []string
}

type codexEffort struct {
	Effort string `json:"effort"`
}

type codexItem struct {
	Type      string      `json:"type"`
	Role      Role        `json:"role"`
	Content   blocks      `json:"content"`
	Tools     []codexTool `json:"tools"`
	CallID    string      `json:"call_id"`
	Name      string      `json:"name"`
	Arguments string      `json:"arguments"`
	Input     string      `json:"input"`
	Output    blocks      `json:"output"`
	Reasoning codexEffort `json:"reasoning"`
}

type codexTool struct {
	Type        string          `json:"type"`
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Parameters  json.RawMessage `json:"parameters"`
	Strict      bool            `json:"strict"`
	Tools       []codexTool     `json:"tools"`
}

func parseCodex(r *Request) (*codexRequest, error) {
	wire := &codexRequest{}
	if err := json.Unmarshal(r.Body, wire); err != nil {
		return nil, err
	}
	r.Provider, r.stream = Codex, true
	r.Model, r.System, r.CacheKey = wire.Model, wire.Instructions, wire.CacheKey
	r.Effort, r.Schema = wire.Reasoning.Effort, wire.Text.Format.Schema
	r.addCodexTools("", wire.Tools)
	for _, item := range wire.Input {
		r.addCodexItem(item)
	}
	return wire, nil
}

func (r *Request) addCodexItem(item codexItem) {
	r.compaction = item.Type == "compaction_trigger"
	switch item.Type {
	case "message":
		for _, b := range item.Content {
			// Most models get the system prompt as leading developer messages.
			if item.Role == Developer && len(r.Messages) == 0 {
				r.addSystem(b.Text)
			} else {
				r.addContent(item.Role, b)
			}
		}
	case "additional_tools":
		r.addCodexTools("", item.Tools)
	case "function_call", "custom_tool_call":
		r.Messages = append(r.Messages, Message{Role: Called, Name: bareName(item.Name), CallID: item.CallID, Text: item.Arguments + item.Input})
	case "function_call_output", "custom_tool_call_output":
		r.addResult(item.CallID, item.Output)
	case "configuration_update":
		r.Effort = cmp.Or(item.Reasoning.Effort, r.Effort)
	}
}

func (r *Request) addCodexTools(namespace string, tools []codexTool) {
	for _, t := range tools {
		if t.Type == "namespace" {
			r.addCodexTools(t.Name, t.Tools)
			continue
		}
		name := cmp.Or(t.Name, t.Type) // a hosted tool has only a type
		r.Tools = append(r.Tools, Tool{Name: bareName(name), Description: t.Description, Schema: t.Parameters, WireName: name, namespace: namespace})
	}
}
