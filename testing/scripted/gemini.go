package scripted

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"
)

// serveCodeAssist answers the calls that Gemini CLI makes on the side when it has a Google account.
func serveCodeAssist(w http.ResponseWriter, r *http.Request) {
	switch call, known := strings.CutPrefix(r.PathValue("call"), "v1internal:"); {
	case !known, call == "generateContent":
		http.NotFound(w, r)
	case call == "loadCodeAssist":
		writeJSON(w, http.StatusOK, object{"currentTier": object{"id": "standard-tier"}, "cloudaicompanionProject": "scripted"})
	default:
		writeJSON(w, http.StatusOK, object{})
	}
}

type geminiContent struct {
	Role  string
	Parts []struct {
		Text         string
		Thought      bool
		InlineData   *struct{ MimeType, Data string }
		FunctionCall *struct {
			ID, Name string
			Args     json.RawMessage
		}
		FunctionResponse *struct {
			ID       string
			Response struct{ Output, Error string }
		}
	}
}

type geminiRequest struct {
	Model   string
	Request struct {
		Contents          []geminiContent
		SystemInstruction geminiContent
		Tools             []struct {
			FunctionDeclarations []struct {
				Name, Description string
				Parameters        json.RawMessage `json:"parametersJsonSchema"`
			}
		}
	}
}

var geminiRules = []rule[geminiRequest]{{
	name: "each call has its result in the next turn", source: "https://ai.google.dev/gemini-api/docs/function-calling",
	check: func(wire geminiRequest) *refusal {
		open := 0
		for _, content := range append(wire.Request.Contents, geminiContent{}) {
			calls := 0
			for _, part := range content.Parts {
				if part.FunctionCall != nil {
					calls++
				} else if part.FunctionResponse != nil {
					open--
				}
			}
			if open != 0 {
				return &refusal{http.StatusBadRequest, googleError(http.StatusBadRequest,
					"Please ensure that the number of function response parts is equal to the number of function call parts of the function call turn.")}
			}
			open = calls
		}
		return nil
	},
}}

func googleError(status int, message string, details ...object) object {
	return object{"error": object{"code": status, "message": message, "details": append([]object{}, details...)}}
}

func (m *Model) answerGemini(ctx context.Context, req *Request, to channel) {
	defer close(req.done)
	var wire geminiRequest
	if err := json.Unmarshal(req.Body, &wire); err != nil {
		to.whole(http.StatusBadRequest, googleError(http.StatusBadRequest, err.Error()))
		return
	}
	req.Provider, req.Model = Gemini, wire.Model
	for _, part := range wire.Request.SystemInstruction.Parts {
		req.addSystem(part.Text)
	}
	for _, tools := range wire.Request.Tools {
		for _, tool := range tools.FunctionDeclarations {
			req.Tools = append(req.Tools, Tool{Name: tool.Name, WireName: tool.Name, Description: tool.Description, Schema: tool.Parameters})
		}
	}
	for _, content := range wire.Request.Contents {
		req.addGeminiContent(content)
	}
	if enforce(m, geminiRules, wire, to) {
		m.serve(ctx, req, &geminiWriter{channel: to})
	}
}

func (r *Request) addGeminiContent(content geminiContent) {
	role := map[string]Role{"user": User, "model": Assistant}[content.Role]
	for _, part := range content.Parts {
		switch call, result := part.FunctionCall, part.FunctionResponse; {
		case call != nil:
			r.Messages = append(r.Messages, Message{Role: Called, Name: call.Name, CallID: call.ID, Text: string(call.Args)})
		case result != nil:
			r.Messages = append(r.Messages, Message{Role: Returned, CallID: result.ID, Text: result.Response.Output + result.Response.Error})
		case part.InlineData != nil:
			r.Messages = append(r.Messages, Message{Role: role, Image: "data:" + part.InlineData.MimeType + ";base64," + part.InlineData.Data})
		case !part.Thought:
			r.Messages = append(r.Messages, Message{Role: role, Text: part.Text})
		}
	}
}

// geminiWriter writes a reply as Google's Code Assist service does.
type geminiWriter struct{ channel }

func (g *geminiWriter) part(part object) {
	g.send("", object{"response": object{"candidates": []object{{"content": object{"role": "model", "parts": []object{part}}}}}})
}

func (g *geminiWriter) text(delta string)       { g.part(object{"text": delta}) }
func (g *geminiWriter) structured(delta string) { g.text(delta) }
func (g *geminiWriter) reasoning(text string)   { g.part(object{"text": text, "thought": true}) }
func (*geminiWriter) usage(Account)             {}

func (g *geminiWriter) call(id, name, arguments string) {
	name = strings.ReplaceAll(name, "__", "_")
	g.part(object{"functionCall": object{"id": cmp.Or(id, newID("call")), "name": name, "args": json.RawMessage(arguments)}, "thoughtSignature": "opaque"})
}

func (g *geminiWriter) shell(command string, _ bool) {
	g.call("", "run_shell_command", encode(object{"command": command}))
}

func (g *geminiWriter) writeFile(path, content string) {
	g.call("", "write_file", encode(object{"file_path": path, "content": content}))
}

func (g *geminiWriter) exhausted(window Window) {
	wait := time.Until(window.Reset).Truncate(time.Second) + time.Second
	g.whole(http.StatusTooManyRequests, googleError(http.StatusTooManyRequests,
		"You have exhausted your capacity on this model. Your quota will reset after "+wait.String()+".",
		object{"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": "QUOTA_EXHAUSTED", "domain": "cloudcode-pa.googleapis.com"},
		object{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": fmt.Sprintf("%.0fs", wait.Seconds())}))
}

func (g *geminiWriter) overflow(tokens, most int) {
	g.refuse(http.StatusBadRequest, fmt.Sprintf("The input token count (%d) exceeds the maximum number of tokens allowed (%d).", tokens, most))
}

func (g *geminiWriter) refuse(status int, message string) {
	if g.started() {
		g.send("", googleError(status, message))
	} else {
		g.whole(status, googleError(status, message))
	}
}

func (g *geminiWriter) finish(u usage, truncated bool) {
	g.send("", object{"response": object{
		"candidates":    []object{{"content": object{"role": "model", "parts": []object{}}, "finishReason": map[bool]string{false: "STOP", true: "MAX_TOKENS"}[truncated]}},
		"usageMetadata": object{"promptTokenCount": u.Input, "cachedContentTokenCount": u.Cached, "candidatesTokenCount": u.Output, "totalTokenCount": u.Input + u.Output},
	}})
}
