package scripted

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"strings"
)

// codexWriter writes a reply as a stream of the Responses API.
type codexWriter struct {
	channel
	req       *Request
	messageID string // of the message being streamed, if any
	message   strings.Builder
}

func (c *codexWriter) text(delta string) {
	if c.messageID == "" {
		c.messageID = newID("msg")
		c.send("response.output_item.added", object{"item": c.messageItem()})
	}
	c.message.WriteString(delta)
	c.send("response.output_text.delta", object{"item_id": c.messageID, "delta": delta})
}

func (c *codexWriter) messageItem(content ...object) object {
	return object{"type": "message", "id": c.messageID, "role": "assistant", "content": append([]object{}, content...)}
}

func (c *codexWriter) endMessage() {
	if c.messageID == "" {
		return
	}
	c.send("response.output_item.done", object{"item": c.messageItem(object{"type": "output_text", "text": c.message.String()})})
	c.messageID = ""
	c.message.Reset()
}

func (c *codexWriter) item(item object) {
	c.endMessage()
	c.send("response.output_item.done", object{"item": item})
}

func (c *codexWriter) reasoning(text string) {
	c.endMessage()
	item := object{"type": "reasoning", "id": newID("rs"), "summary": []object{}}
	c.send("response.output_item.added", object{"item": item})
	c.send("response.reasoning_summary_part.added", object{"item_id": item["id"], "summary_index": 0})
	c.send("response.reasoning_summary_text.delta", object{"item_id": item["id"], "summary_index": 0, "delta": text})
	item["summary"], item["encrypted_content"] = []object{{"type": "summary_text", "text": text}}, "opaque"
	c.item(item)
}

func (c *codexWriter) call(id, name, arguments string) {
	tool, offered := c.req.tool(name)
	if inner := c.insideExec(name); !offered && inner != "" {
		c.exec(inner, arguments)
		return
	}
	c.invoke(tool, object{"type": "function_call", "call_id": cmp.Or(id, newID("call")), "arguments": arguments})
}

func (c *codexWriter) invoke(tool Tool, fields object) {
	item := object{"call_id": newID("call"), "name": tool.WireName}
	if tool.namespace != "" {
		item["namespace"] = tool.namespace
	}
	maps.Copy(item, fields)
	c.item(item)
}

// insideExec finds a tool that a code-mode model reaches only through the
// script tool, and returns its name there.
func (c *codexWriter) insideExec(name string) string {
	exec, _ := c.req.tool("exec")
	// An MCP tool may be deferred: callable by its full name, but not described.
	if exec.Description != "" && strings.HasPrefix(name, "mcp__") {
		return name
	}
	pattern := regexp.MustCompile(`\b((?:mcp__\w+__)?` + regexp.QuoteMeta(name) + `)\(`)
	if match := pattern.FindStringSubmatch(exec.Description); match != nil {
		return match[1]
	}
	return ""
}

func (c *codexWriter) exec(name, argument string) {
	exec, _ := c.req.tool("exec")
	// Without the pragma a slow command is left running, for the model to poll.
	script := fmt.Sprintf("// @exec: {\"yield_time_ms\": %d}\ntext(await tools.%s(%s));", patience.Milliseconds(), name, argument)
	c.invoke(exec, object{"type": "custom_tool_call", "input": script})
}

func (c *codexWriter) shell(command string, escalated bool) {
	arguments := object{"cmd": command, "login": false, "yield_time_ms": patience.Milliseconds()}
	if escalated {
		arguments["sandbox_permissions"], arguments["justification"] = "require_escalated", "The task needs it."
	}
	c.call("", "exec_command", encode(arguments))
}

func (c *codexWriter) writeFile(path, content string) {
	lines := strings.ReplaceAll(strings.TrimSuffix(content, "\n"), "\n", "\n+")
	patch := fmt.Sprintf("*** Begin Patch\n*** Add File: %s\n+%s\n*** End Patch\n", path, lines)
	if tool, offered := c.req.tool("apply_patch"); offered || c.insideExec("apply_patch") == "" {
		c.invoke(tool, object{"type": "custom_tool_call", "input": patch})
		return
	}
	c.exec("apply_patch", encode(patch))
}

func (c *codexWriter) structured(delta string) { c.text(delta) }

func (c *codexWriter) refuse(status int, message string) {
	code := "server_error"
	switch {
	case status == http.StatusTooManyRequests:
		code = "rate_limit_exceeded"
	case status > http.StatusBadGateway:
		code = "server_is_overloaded"
	case status == http.StatusBadRequest:
		code = "invalid_prompt"
	case status < http.StatusInternalServerError:
		code = ""
	}
	if c.started() {
		c.fail(code, message)
	} else {
		c.whole(status, openAIError(code, "", message))
	}
}

func (c *codexWriter) fail(code, message string) {
	c.send("response.failed", object{"response": object{"id": newID("resp"), "error": object{"code": code, "message": message}}})
}

// overflow has no counts, as the service gives none.
func (c *codexWriter) overflow(int, int) {
	c.fail("context_length_exceeded", "Your input exceeds the context window of this model. Please adjust your input and try again.")
}

func (c *codexWriter) finish(u usage, truncated bool) {
	c.endMessage()
	if c.req.compaction {
		c.item(object{"type": "compaction", "encrypted_content": "opaque"})
	}
	response := object{"id": newID("resp"), "usage": object{
		"input_tokens":         u.Input,
		"input_tokens_details": object{"cached_tokens": u.Cached},
		"output_tokens":        u.Output,
		"total_tokens":         u.Input + u.Output,
	}}
	if truncated {
		response["incomplete_details"] = object{"reason": "max_output_tokens"}
		c.send("response.incomplete", object{"response": response})
		return
	}
	c.send("response.completed", object{"response": response})
}
