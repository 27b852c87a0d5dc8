package worker

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/inference"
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
	// Messages have no empty part. The results of calls are in the order of the calls.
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
	orderResults(c.Messages)
	return c
}

func isEmpty(part inference.Part) bool { return part.Image == nil && part.Text == "" }

func texts(parts []inference.Part) []string {
	var all []string
	for _, part := range parts {
		if part.Image == nil {
			all = append(all, part.Text)
		}
	}
	return all
}

// orderResults sorts the results that follow each message with calls. Callers
// send them as they finish, but in place both CLIs record them in the calls' order.
func orderResults(messages []inference.Message) {
	for i, message := range messages {
		if len(message.Calls) < 2 {
			continue
		}
		position := make(map[string]int, len(message.Calls))
		for n, call := range message.Calls {
			position[call.ID] = n
		}
		end := i + 1
		for end < len(messages) && messages[end].Role == inference.RoleTool {
			end++
		}
		slices.SortStableFunc(messages[i+1:end], func(a, b inference.Message) int {
			return cmp.Compare(position[a.CallID], position[b.CallID])
		})
	}
}

// Answers reports whether messages are the results of exactly these calls.
func Answers(messages []inference.Message, calls []inference.Call) bool {
	return slices.EqualFunc(messages, calls, func(message inference.Message, call inference.Call) bool {
		return message.Role == inference.RoleTool && message.CallID == call.ID
	})
}

// HasImage reports whether any part is one.
func HasImage(parts []inference.Part) bool {
	return slices.ContainsFunc(parts, func(part inference.Part) bool { return part.Image != nil })
}

// DataURL returns an image as a data: URL.
func DataURL(image *inference.Image) string {
	return "data:" + image.MediaType + ";base64," + base64.StdEncoding.EncodeToString(image.Data)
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
	scale := inference.Efforts()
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
