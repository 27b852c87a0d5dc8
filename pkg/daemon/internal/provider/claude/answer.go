package claude

import (
	"cmp"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/inference"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/inference/worker"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/provider/claude/streamjson"
)

// answer builds one model response from the provider's own events, since the CLI
// tidies the copy in its assistant lines. Once it is done it no longer changes.
type answer struct {
	draft      *worker.Draft
	names      worker.Names
	structured bool

	// begun says that the CLI has set about asking the model.
	begun  bool
	finish inference.Finish
	err    error
	// notice is the CLI's latest account of a failure.
	notice streamjson.Line
	response
}

// response is the state of one try at an answer.
type response struct {
	usage      streamjson.Usage
	stopReason string
	// block is the one being streamed, and arguments its input so far.
	block     streamjson.Block
	arguments []byte
	// With a schema, prose is the answer only if the model gives no value.
	prose []byte
	// values counts the model's calls of the schema's tool. The first one is the answer.
	values int
	// answersItself says that the CLI will answer one of the calls with an error, and ask the model again.
	answersItself bool
}

func newAnswer(draft *worker.Draft, names worker.Names, structured bool) *answer {
	return &answer{draft: draft, names: names, structured: structured}
}

func (a *answer) isDone() bool { return a.finish != "" || a.err != nil }

func (a *answer) result() inference.Result {
	result := a.draft.Result(a.finish, Usage(a.usage))
	if a.structured && a.values == 0 {
		result.Text = string(a.prose)
	}
	return result
}

// resumable reports whether the CLI now waits, with just this answer added to the
// conversation. It asks again after an empty answer, or one that was cut short.
func (a *answer) resumable() bool {
	if a.values > 0 || a.answersItself {
		return false
	}
	if len(a.draft.Calls()) > 0 {
		return a.stopReason == "tool_use"
	}
	return a.stopReason == "end_turn" && strings.TrimSpace(a.draft.Text()) != ""
}

func (a *answer) take(line streamjson.Line, size int) {
	if a.err = a.draft.Count(size); a.err != nil {
		return
	}
	switch line.Type {
	case streamjson.TypeSystem:
		a.begun = a.begun || line.Subtype == "init" || line.Subtype == "status"
		if line.Subtype == "init" {
			a.err = checkTools(line.Tools, a.names)
		}
	case streamjson.TypeStreamEvent:
		if a.begun = true; line.Event != nil {
			a.takeEvent(*line.Event)
		}
	case streamjson.TypeAssistant:
		if line.Error != "" {
			a.notice = line
		}
	case streamjson.TypeResult:
		if line.IsError {
			a.err = Failure(line, a.notice)
		} else {
			a.err = api.Errorf(api.CodeProviderFailed, "Claude Code ended the turn without a complete answer; send the request again")
		}
	}
}

func (a *answer) takeEvent(event streamjson.Event) {
	switch event.Type {
	case "message_start":
		a.err, a.response = a.draft.Restart(), response{}
		if event.Message != nil {
			a.usage = event.Message.Usage
		}
	case "content_block_start":
		if event.Block != nil {
			a.startBlock(*event.Block)
		}
	case "content_block_delta":
		a.addText(event.Delta.Text)
		a.draft.Add(inference.Delta{Reasoning: event.Delta.Thinking})
		a.addArguments(event.Delta.PartialJSON)
	case "content_block_stop":
		a.endBlock()
	case "message_delta":
		a.stopReason, a.usage = event.Delta.StopReason, later(a.usage, event.Usage)
	case "message_stop":
		// With no reason, the connection was cut and the CLI will ask again.
		if a.finish = finishOf(a.stopReason); a.finish == "" {
			a.err = a.draft.Restart()
		}
	}
}

func (a *answer) startBlock(block streamjson.Block) {
	a.block, a.arguments = block, nil
	switch block.Type {
	case streamjson.BlockText:
		a.addText(block.Text)
	case streamjson.BlockThinking:
		if a.draft.Reasoning() != "" {
			block.Thinking = "\n\n" + block.Thinking
		}
		a.draft.Add(inference.Delta{Reasoning: block.Thinking})
	case streamjson.BlockToolUse:
		if a.isValue() {
			a.values++
		}
	default:
		if strings.HasSuffix(block.Type, "_tool_use") || strings.HasSuffix(block.Type, "_tool_result") {
			a.err = nativeToolUsed(cmp.Or(block.Name, block.Type))
		}
	}
}

// isValue reports whether the open block gives the answer in the schema's form.
func (a *answer) isValue() bool {
	return a.structured && a.block.Type == streamjson.BlockToolUse && bareName(a.block.Name) == structuredOutput
}

func (a *answer) addText(text string) {
	if a.structured {
		a.prose = append(a.prose, text...)
	} else {
		a.draft.Add(inference.Delta{Text: text})
	}
}

func (a *answer) addArguments(text string) {
	a.arguments = append(a.arguments, text...)
	if a.isValue() && a.values == 1 {
		a.draft.Add(inference.Delta{Text: text})
	}
}

func (a *answer) endBlock() {
	if a.block.Type == streamjson.BlockToolUse {
		if len(a.arguments) == 0 {
			a.addArguments(cmp.Or(string(a.block.Input), "{}"))
		}
		if !a.isValue() {
			name, declared := a.names.Declared(bareName(a.block.Name))
			arguments := string(a.arguments)
			a.answersItself = a.answersItself || !declared || !isObject(arguments)
			a.draft.AddCall(inference.Call{ID: a.block.ID, Name: name, Arguments: arguments})
		}
	}
	a.block = streamjson.Block{}
}

// later merges the counts at a response's end into those at its start. Each is a total, where it is given.
func later(start, end streamjson.Usage) streamjson.Usage {
	end.InputTokens = cmp.Or(end.InputTokens, start.InputTokens)
	end.CacheReadTokens = cmp.Or(end.CacheReadTokens, start.CacheReadTokens)
	end.CacheWriteTokens = cmp.Or(end.CacheWriteTokens, start.CacheWriteTokens)
	return end
}

func finishOf(stopReason string) inference.Finish {
	switch stopReason {
	case "":
		return ""
	case "max_tokens", "model_context_window_exceeded":
		return inference.FinishLength
	case "refusal":
		return inference.FinishRefusal
	default:
		return inference.FinishEnd
	}
}
