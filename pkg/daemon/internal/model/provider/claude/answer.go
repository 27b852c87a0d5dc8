package claude

import (
	"cmp"
	"net/http"
	"strings"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference/schema"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference/worker"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/claude/streamjson"
)

// longestWait is how long a request waits out a rate limit.
const longestWait = 3 * time.Second

// answer builds one model response from the provider's own events, since the CLI
// tidies the copy in its assistant lines. Once it is done it no longer changes.
type answer struct {
	draft      *worker.Draft
	offer      offer
	structured bool

	// begun says that the CLI has set about asking the model.
	begun bool
	// streamed says that the model has begun to answer.
	streamed bool
	finish   inference.Finish
	err      error
	// notice is the CLI's latest account of a failure.
	notice streamjson.Line
	// refusal is the provider's.
	refusal string
	// retryDelay is how long the CLI last waited before it asked again.
	retryDelay time.Duration
	response
}

// response is the state of one try at an answer.
type response struct {
	usage      streamjson.Usage
	stopReason string
	cut        bool
	// block is the one being streamed, and arguments its input so far.
	block     streamjson.Block
	arguments []byte
	// With a schema, prose is the answer only if the model gives no value.
	prose []byte
	// values counts the model's calls of the schema's tool. The first one is the answer.
	values int
	// answersItself says that the CLI will answer one of the calls with an error, and ask the model again.
	answersItself bool
	// altered says that the CLI would not send the answer back as the model gave it, or that the provider would refuse it.
	altered bool
}

func newAnswer(draft *worker.Draft, offer offer) *answer {
	return &answer{draft: draft, offer: offer, structured: offer.schema != nil}
}

func (a *answer) isDone() bool { return a.finish != "" || a.err != nil }

func (a *answer) result() inference.Result {
	result := a.draft.Result(a.finish, Usage(a.usage))
	result.Usage.Partial = a.finish == inference.FinishLength // Claude Code has then asked the model to go on
	if a.structured && a.values == 0 {
		result.Text = schema.RenameKeys(string(a.prose), a.offer.originals)
	}
	return result
}

// resumable reports whether the CLI now waits, with just this answer added to the
// conversation. It asks again after an empty answer, or one that was cut short.
func (a *answer) resumable() bool {
	if a.values > 0 || a.answersItself || a.altered {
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
		switch line.Subtype {
		case "init":
			a.err = a.offer.check(line.Tools)
		case "api_retry":
			a.takeRetry(line)
		}
	case streamjson.TypeStreamEvent:
		if a.begun = true; line.Event != nil {
			a.takeEvent(*line.Event)
		}
	case streamjson.TypeAssistant:
		if line.Error != "" {
			a.notice = line
		}
		// The CLI would ask again without it, and the caller would take the answer for one about it.
		if line.APIError == "media_removed" {
			a.err = api.Errorf(api.CodeProviderRefused, "Anthropic cannot read a PDF or an image in the conversation; "+
				"check that the file is whole, has no password and is within Anthropic's limits").WithParam("messages")
		}
	case streamjson.TypeControlRequest:
		if line.Request != nil {
			a.refusal = line.Request.Input.ErrorDetails
		}
	case streamjson.TypeResult:
		a.err = a.failure(line)
	}
}

// takeRetry leaves a long wait to the caller, who may have something better to do.
func (a *answer) takeRetry(retry streamjson.Line) {
	a.err, a.cut = a.draft.Restart(), false
	if a.retryDelay = time.Duration(retry.RetryDelay) * time.Millisecond; retry.ErrorStatus == http.StatusTooManyRequests && a.err == nil && a.retryDelay > longestWait {
		a.err = inference.WithRetryTime(rateLimited("it asks for a wait of "+a.retryDelay.Round(time.Second).String()), a.retryDelay)
	}
}

// failure explains a result that came before a whole answer.
func (a *answer) failure(result streamjson.Line) error {
	if !result.IsError {
		return inference.BrokenOffError{Err: api.Errorf(api.CodeProviderFailed, "Claude Code ended the turn without a complete answer; send the request again")}
	}
	// The CLI does not wait at all if it is told to wait for more than a minute.
	failure := inference.WithRetryTime(Failure(result, a.notice), cmp.Or(a.retryDelay, time.Minute))
	if failure.Code == api.CodeContextLengthExceeded {
		return tooLong(a.refusal + result.Result)
	}
	// It also does not ask again after an error inside a stream.
	if a.streamed && a.retryDelay == 0 && (failure.Code == api.CodeProviderOverloaded || failure.Code == api.CodeProviderFailed) {
		return inference.BrokenOffError{Err: failure}
	}
	return failure
}

func (a *answer) takeEvent(event streamjson.Event) {
	switch event.Type {
	case "message_start":
		if a.cut { // and no retry was announced, so the model is going on from a part of its answer
			a.err = worker.BrokenOff()
			return
		}
		a.err, a.response, a.streamed = a.draft.Restart(), response{}, true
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
		// With no reason, the stream has failed, and the CLI says why next. But after a call it
		// would only wait for the result.
		a.finish = finishOf(a.stopReason)
		if a.cut = a.finish == ""; a.cut && (a.values > 0 || len(a.draft.Calls()) > 0) {
			a.err = worker.BrokenOff()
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
	// A value with stand-ins for names waits until it is whole.
	if a.isValue() && a.values == 1 && len(a.offer.originals) == 0 {
		a.draft.Add(inference.Delta{Text: text})
	}
}

func (a *answer) endBlock() {
	if a.block.Type == streamjson.BlockToolUse {
		if len(a.arguments) == 0 {
			a.addArguments(cmp.Or(string(a.block.Input), "{}"))
		}
		if a.isValue() && a.values == 1 && len(a.offer.originals) > 0 {
			a.draft.Add(inference.Delta{Text: schema.RenameKeys(string(a.arguments), a.offer.originals)})
		}
		if !a.isValue() {
			name, declared := a.offer.names.Declared(bareName(a.block.Name))
			arguments := string(a.arguments)
			a.answersItself = a.answersItself || !declared || !isObject(arguments)
			a.altered = a.altered || schema.QuoteLongIntegers(arguments) != arguments || a.draft.Text() != "" && isBlank(a.draft.Text())
			a.draft.AddCall(inference.Call{ID: a.block.ID, Name: name, Arguments: schema.RenameKeys(arguments, a.offer.originals)})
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
