package worker

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
)

// Settings are the part of a request that a worker is set up with before the first message.
type Settings struct {
	Model     string
	Effort    string
	System    string
	Functions []inference.Function
	// Schema, if set, is that of the answer.
	Schema json.RawMessage
}

// Conversation is a request in one spelling, so that two which mean the same compare equal.
type Conversation struct {
	Settings
	// Messages have no empty part. The results of calls follow those calls, in their order.
	Messages []inference.Message
}

// NewConversation moves the request's opening system messages into the settings,
// and the later ones too unless the CLI can keep them in place.
func NewConversation(request inference.Request, systemInPlace bool) Conversation {
	c := Conversation{Settings: Settings{Model: request.Model, Effort: request.Effort, Functions: request.Functions}}
	if request.Format != nil {
		c.Schema = request.Format.Schema
	}
	var system []string
	c.Messages = make([]inference.Message, 0, len(request.Messages))
	for _, message := range request.Messages {
		if slices.ContainsFunc(message.Parts, isEmpty) {
			message.Parts = slices.DeleteFunc(slices.Clone(message.Parts), isEmpty)
		}
		if message.Role == inference.RoleSystem && (len(c.Messages) == 0 || !systemInPlace) {
			system = append(system, texts(message.Parts)...)
			continue
		}
		c.Messages = append(c.Messages, message)
	}
	c.System = strings.Join(system, "\n\n")
	c.Messages = orderResults(c.Messages)
	return c
}

func isEmpty(part inference.Part) bool { return part == inference.Part{} }

func texts(parts []inference.Part) []string {
	var all []string
	for _, part := range parts {
		if part.IsText() {
			all = append(all, part.Text)
		}
	}
	return all
}

// orderResults puts each result straight after the assistant's turn that called for it, where the
// providers want it. Callers send results as they finish, but in place both CLIs keep the calls' order.
func orderResults(messages []inference.Message) []inference.Message {
	// results has a place for each call, and open the place of each that awaits its result.
	results, open := make([][]*inference.Message, len(messages)), map[string]**inference.Message{}
	placed := make([]bool, len(messages))
	for i, message := range messages {
		results[i] = make([]*inference.Message, len(message.Calls))
		for n, call := range message.Calls {
			open[call.ID] = &results[i][n]
		}
		if place := open[message.CallID]; message.Role == inference.RoleTool && place != nil {
			*place, placed[i] = &messages[i], true
			delete(open, message.CallID)
		}
	}
	ordered := make([]inference.Message, 0, len(messages))
	var due []inference.Message
	for i, message := range messages {
		if message.Role != inference.RoleAssistant {
			ordered, due = append(ordered, due...), nil
		}
		if !placed[i] {
			ordered = append(ordered, message)
		}
		for _, result := range results[i] {
			if result != nil {
				due = append(due, *result)
			}
		}
	}
	return ordered
}

// Answers reports whether messages are the results of exactly these calls.
func Answers(messages []inference.Message, calls []inference.Call) bool {
	return slices.EqualFunc(messages, calls, func(message inference.Message, call inference.Call) bool {
		return message.Role == inference.RoleTool && message.CallID == call.ID
	})
}

// IsAllText reports whether no part is an image or a PDF.
func IsAllText(parts []inference.Part) bool {
	return !slices.ContainsFunc(parts, func(part inference.Part) bool { return !part.IsText() })
}

// Parameters returns a function's schema, which a function without arguments may lack.
func Parameters(function inference.Function) json.RawMessage {
	if len(function.Parameters) == 0 {
		return json.RawMessage(`{"type":"object","properties":{}}`)
	}
	return function.Parameters
}

// NearestEffort returns the supported effort that is closest to the wanted one.
// It is empty if none is wanted or supported.
func NearestEffort(wanted string, supported []string) string {
	scale := api.Efforts()
	target := slices.Index(scale, wanted)
	for distance := 0; target >= 0 && distance < len(scale); distance++ {
		for _, i := range []int{target - distance, target + distance} {
			if i >= 0 && i < len(scale) && slices.Contains(supported, scale[i]) {
				return scale[i]
			}
		}
	}
	return ""
}

// ResultParts says in words that a call failed, for where the provider has no field to say it.
func ResultParts(result inference.Message) []inference.Part {
	if !result.Failed {
		return result.Parts
	}
	return append([]inference.Part{{Text: "The call failed."}}, result.Parts...)
}
