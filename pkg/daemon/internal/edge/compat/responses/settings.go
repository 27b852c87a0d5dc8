package responses

import (
	"cmp"
	"encoding/json"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/edge/compat"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
)

// settings is the part of a response that says how it was made. A parameter
// that was ignored is null, since it had no effect.
type settings struct {
	Background         bool            `json:"background"`
	Instructions       compat.Nullable `json:"instructions"`
	Metadata           json.RawMessage `json:"metadata"`
	ParallelToolCalls  bool            `json:"parallel_tool_calls"`
	PreviousResponseID compat.Nullable `json:"previous_response_id"`
	Reasoning          struct {
		Effort  compat.Nullable `json:"effort"`
		Summary compat.Null     `json:"summary"`
	} `json:"reasoning"`
	Store bool `json:"store"`
	Text  struct {
		Format textFormat `json:"format"`
	} `json:"text"`
	ToolChoice      any         `json:"tool_choice"`
	Tools           []tool      `json:"tools"`
	Truncation      string      `json:"truncation"`
	AccessPrograms  compat.Null `json:"access_programs"`
	MaxOutputTokens compat.Null `json:"max_output_tokens"`
	Temperature     compat.Null `json:"temperature"`
	TopP            compat.Null `json:"top_p"`
}

type textFormat struct {
	Type        string          `json:"type"`
	Name        string          `json:"name,omitempty"`
	Description string          `json:"description,omitempty"`
	Schema      json.RawMessage `json:"schema,omitempty"`
	Strict      bool            `json:"strict,omitempty"`
}

type tool struct {
	functionName
	Description compat.Nullable `json:"description"`
	Parameters  json.RawMessage `json:"parameters"`
	Strict      bool            `json:"strict"`
}

type functionName struct {
	Type string `json:"type"`
	Name string `json:"name"`
}

type allowedTools struct {
	Type  string         `json:"type"`
	Mode  string         `json:"mode"`
	Tools []functionName `json:"tools"`
}

func newSettings(asked echo, request inference.Request) settings {
	s := settings{
		Background:         asked.Background,
		Metadata:           asked.Metadata,
		ParallelToolCalls:  !request.SingleCall,
		PreviousResponseID: compat.Nullable(asked.Previous),
		Store:              asked.Store,
		ToolChoice:         describeChoice(request.ToolChoice),
		Tools:              []tool{},
		Truncation:         "disabled",
	}
	s.Reasoning.Effort = compat.Nullable(request.Effort)
	s.Text.Format = describeFormat(request.Format)
	if s.Metadata == nil {
		s.Metadata = json.RawMessage("{}")
	}
	if asked.Instructions && len(request.Messages) > 0 && len(request.Messages[0].Parts) > 0 {
		s.Instructions = compat.Nullable(request.Messages[0].Parts[0].Text)
	}
	for _, function := range request.Functions {
		if asked.Tools.of(function.Name).InInput {
			continue
		}
		s.Tools = append(s.Tools, tool{
			functionName: functionName{Type: "function", Name: function.Name},
			Description:  compat.Nullable(function.Description), Parameters: function.Parameters, Strict: function.Strict,
		})
	}
	return s
}

func describeFormat(format *inference.Format) textFormat {
	switch {
	case format == nil:
		return textFormat{Type: "text"}
	case format.Schema == nil:
		return textFormat{Type: "json_object"}
	default:
		return textFormat{Type: "json_schema", Name: cmp.Or(format.Name, "response"), Description: format.Description, Schema: format.Schema, Strict: true}
	}
}

func describeChoice(choice inference.ToolChoice) any {
	mode := cmp.Or(string(choice.Mode), "auto")
	var names []functionName
	for _, name := range choice.Names {
		names = append(names, functionName{Type: "function", Name: name})
	}
	switch {
	case len(names) == 0:
		return mode
	case len(names) == 1 && choice.Mode == inference.ChoiceRequired:
		return names[0]
	default:
		return allowedTools{Type: "allowed_tools", Mode: mode, Tools: names}
	}
}
