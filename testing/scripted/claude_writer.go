package scripted

import (
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// claudeWriter writes a reply as a message of the Messages API, streamed if the
// request asks for that.
type claudeWriter struct {
	events
	req      *Request
	content  []object // the finished blocks
	open     object   // the text or call being streamed, if any
	streamed strings.Builder
	called   bool
}

func (c *claudeWriter) emit(kind string, fields object) {
	if !c.req.stream {
		return
	}
	if !c.started {
		c.send("message_start", object{"message": c.message(nil, usage{Input: defaultUsage().Input})})
	}
	c.send(kind, fields)
}

func (c *claudeWriter) message(stopReason any, u usage) object {
	return object{
		"id": newID("msg"), "type": "message", "role": "assistant", "model": c.req.Model,
		"content": append([]object{}, c.content...), "stop_reason": stopReason, "usage": claudeUsage(u),
	}
}

func claudeUsage(u usage) object {
	return object{"input_tokens": u.Input - u.Cached, "cache_read_input_tokens": u.Cached, "output_tokens": u.Output}
}

func (c *claudeWriter) startBlock(empty object) {
	c.closeBlock()
	c.emit("content_block_start", object{"index": len(c.content), "content_block": empty})
}

func (c *claudeWriter) delta(kind, field, value string) {
	c.emit("content_block_delta", object{"index": len(c.content), "delta": object{"type": kind, field: value}})
}

func (c *claudeWriter) endBlock(whole object) {
	c.emit("content_block_stop", object{"index": len(c.content)})
	c.content = append(c.content, whole)
}

func (c *claudeWriter) text(delta string) {
	if c.open["type"] != "text" {
		c.openBlock(object{"type": "text", "text": ""})
	}
	c.streamed.WriteString(delta)
	c.delta("text_delta", "text", delta)
}

func (c *claudeWriter) openBlock(empty object) {
	c.startBlock(empty)
	c.open = empty
}

func (c *claudeWriter) closeBlock() {
	switch {
	case c.open == nil:
		return
	case c.open["type"] == "text":
		c.open["text"] = c.streamed.String()
	case json.Valid([]byte(c.streamed.String())):
		c.open["input"] = json.RawMessage(c.streamed.String())
	}
	c.endBlock(c.open)
	c.open = nil
	c.streamed.Reset()
}

func (c *claudeWriter) reasoning(text string) {
	c.startBlock(object{"type": "thinking", "thinking": "", "signature": ""})
	c.delta("thinking_delta", "thinking", text)
	c.delta("signature_delta", "signature", "opaque")
	c.endBlock(object{"type": "thinking", "thinking": text, "signature": "opaque"})
}

func (c *claudeWriter) call(name, arguments string) {
	c.openCall(name)
	c.arguments(arguments)
	c.closeBlock()
}

func (c *claudeWriter) openCall(name string) {
	tool, _ := c.req.tool(name)
	c.openBlock(object{"type": "tool_use", "id": newID("toolu"), "name": tool.wireName, "input": object{}})
	c.called = true
}

func (c *claudeWriter) arguments(delta string) {
	c.streamed.WriteString(delta)
	c.delta("input_json_delta", "partial_json", delta)
}

func (c *claudeWriter) shell(command string) { c.call("Bash", encode(object{"command": command})) }

func (c *claudeWriter) writeFile(path, content string) {
	c.call("Write", encode(object{"file_path": path, "content": content}))
}

func (c *claudeWriter) structured(delta string) {
	if !c.req.schemaTool {
		c.text(delta)
		return
	}
	if c.open["name"] != claudeSchemaTool {
		c.openCall(claudeSchemaTool)
	}
	c.arguments(delta)
}

func (c *claudeWriter) quota(state quotaState, reset time.Time) {
	set := func(name, value string) { c.w.Header().Set("Anthropic-Ratelimit-Unified-"+name, value) }
	if !reset.IsZero() {
		set("Reset", strconv.FormatInt(reset.Unix(), 10))
		set("5h-Reset", strconv.FormatInt(reset.Unix(), 10))
	}
	set("Representative-Claim", "five_hour")
	set("Status", "rejected")
	switch state {
	case quotaLow:
		set("Status", "allowed_warning")
		set("5h-Utilization", "0.9")
		set("5h-Surpassed-Threshold", "0.9")
	case quotaOverage:
		set("Overage-Status", "allowed")
	case quotaSpent:
		c.refuse(http.StatusTooManyRequests, "the usage limit is reached")
	}
}

func (c *claudeWriter) refuse(status int, message string) {
	failure := object{"type": "error", "error": object{"type": claudeErrorType(status), "message": message}}
	if c.started {
		c.send("error", failure)
		return
	}
	writeJSON(c.w, status, failure)
}

func claudeErrorType(status int) string {
	const statusOverloaded = 529
	switch status {
	case http.StatusBadRequest:
		return "invalid_request_error"
	case http.StatusUnauthorized:
		return "authentication_error"
	case http.StatusNotFound:
		return "not_found_error"
	case http.StatusTooManyRequests:
		return "rate_limit_error"
	case statusOverloaded:
		return "overloaded_error"
	default:
		return "api_error"
	}
}

func (c *claudeWriter) finish(u usage, truncated bool) {
	c.closeBlock()
	reason := "end_turn"
	switch {
	case truncated:
		reason = "max_tokens"
	case c.called:
		reason = "tool_use"
	}
	if !c.req.stream {
		writeJSON(c.w, http.StatusOK, c.message(reason, u))
		return
	}
	c.emit("message_delta", object{"delta": object{"stop_reason": reason}, "usage": claudeUsage(u)})
	c.emit("message_stop", object{})
}
