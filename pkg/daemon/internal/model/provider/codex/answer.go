package codex

import (
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference/worker"
	"github.com/firefly-bridge/firefly/pkg/internal/codexrpc"
)

// retryPatience is how long Codex may go on retrying.
const retryPatience = 8 * time.Second

// answer builds one model response from a thread's events. Once done is closed
// it no longer changes, and has a finish, a cause or an err.
type answer struct {
	draft      *worker.Draft
	names      worker.Names
	structured bool
	overSocket bool
	// begun is closed at the first event.
	begun, done chan struct{}
	events      int

	usage  api.Usage
	finish inference.Finish
	// cause is a failure that Codex reported, and err one that was found here.
	cause *codexrpc.TurnError
	err   error

	// streamed counts the bytes of each item that came as deltas, and ignored
	// holds the items that are no part of the answer.
	streamed map[string]int
	ignored  map[string]bool
	// message and thought are what the latest text and the latest reasoning belonged to.
	message string
	thought thoughtID
	// answersItself says that Codex will answer one of the calls with an error, and ask the model again.
	answersItself bool
	// open is the item that the model has begun, and not yet completed.
	open string
	// spoken says that a message has been completed.
	spoken bool
	// altered says that the thread holds more than the answer, or a call's ID that the provider would refuse.
	altered       bool
	retryingSince time.Time
}

type thoughtID struct {
	item string
	part int
}

func newAnswer(draft *worker.Draft, names worker.Names, structured bool) *answer {
	return &answer{
		draft: draft, names: names, structured: structured, begun: make(chan struct{}), done: make(chan struct{}),
		streamed: map[string]int{}, ignored: map[string]bool{},
	}
}

// resumable reports whether the thread now waits, with just this answer added to it.
func (a *answer) resumable() bool {
	return a.finish == inference.FinishEnd && !a.answersItself && !a.altered
}

func (a *answer) isDone() bool { return a.finish != "" || a.cause != nil || a.err != nil }

func (a *answer) take(message codexrpc.Message, event codexrpc.Event) {
	if a.isDone() {
		return
	}
	if a.events++; a.events == 1 {
		close(a.begun)
	}
	if a.err = a.draft.Count(len(message.Params)); a.err == nil {
		a.apply(message, event)
	}
	if a.isDone() {
		close(a.done)
	}
}

func (a *answer) apply(message codexrpc.Message, event codexrpc.Event) {
	if message.ID != nil {
		a.err = nativeToolUsed(message.Method)
		return
	}
	switch message.Method {
	case codexrpc.MethodMessageDelta:
		a.addText(event.ItemID, event.Delta)
	case codexrpc.MethodSummaryDelta, codexrpc.MethodReasoningDelta:
		a.addReasoning(thoughtID{event.ItemID, event.SummaryIndex}, event.Delta)
	case codexrpc.MethodItemStarted, codexrpc.MethodItemCompleted:
		var item codexrpc.Item
		_ = json.Unmarshal(event.Item, &item)
		a.takeItem(item, message.Method == codexrpc.MethodItemCompleted)
	case codexrpc.MethodRawItemCompleted:
		var item codexrpc.ResponseItem
		_ = json.Unmarshal(event.Item, &item)
		a.takeRawItem(item)
	case codexrpc.MethodTokenUsageUpdated:
		a.usage = Usage(event.TokenUsage.Last)
	case codexrpc.MethodRawCompleted:
		// With calls pending the turn stays open, and its usage is not reported until it goes on.
		if len(a.draft.Calls()) > 0 {
			a.usage, a.finish = Usage(event.Usage), inference.FinishEnd
		}
	case codexrpc.MethodError:
		if event.WillRetry && event.Error != nil {
			a.takeRetry(*event.Error)
		}
	case codexrpc.MethodTurnCompleted:
		a.takeEnd(event.Turn)
	}
}

func (a *answer) addText(item, text string) {
	if text == "" || a.ignored[item] {
		return
	}
	a.streamed[item] += len(text)
	if a.message != "" && a.message != item {
		if !a.structured {
			text = "\n\n" + text
		} else if a.err = a.draft.Restart(); a.err != nil { // Each message is a whole value, and the last one counts.
			return
		}
	}
	a.message = item
	a.draft.Add(inference.Delta{Text: text})
}

func (a *answer) addReasoning(id thoughtID, text string) {
	if text == "" {
		return
	}
	a.streamed[id.item] += len(text)
	if a.thought != id && a.draft.Reasoning() != "" {
		text = "\n\n" + text
	}
	a.thought = id
	a.draft.Add(inference.Delta{Reasoning: text})
}

func (a *answer) takeItem(item codexrpc.Item, completed bool) {
	if item.Type == codexrpc.ItemAgentMessage || item.Type == codexrpc.ItemReasoning {
		// Codex does not announce its first retry over a WebSocket. It shows in an item that never completes.
		if a.open != "" && a.open != item.ID {
			a.restart()
		}
		if a.open = item.ID; completed {
			a.open = ""
		}
	}
	switch item.Type {
	case codexrpc.ItemAgentMessage:
		if a.structured && item.Phase == "commentary" {
			a.ignored[item.ID] = true
		}
		if completed {
			a.addText(item.ID, item.Text[min(a.streamed[item.ID], len(item.Text)):])
			delete(a.streamed, item.ID)
			a.spoken = true
		}
	case codexrpc.ItemReasoning:
		if completed && a.streamed[item.ID] == 0 {
			a.addReasoning(thoughtID{item: item.ID}, strings.Join(item.Summary, "\n\n"))
		}
	case codexrpc.ItemUserMessage, codexrpc.ItemDynamicToolCall:
	case codexrpc.ItemCompaction:
		// Codex would answer a summary of the caller's history.
		a.cause = &codexrpc.TurnError{Info: codexrpc.ErrorInfo{Kind: "contextWindowExceeded"}}
	default:
		a.err = nativeToolUsed(item.Type)
	}
}

func (a *answer) takeRawItem(item codexrpc.ResponseItem) {
	switch {
	case item.Type == codexrpc.ResponseFunctionCall:
		arguments, _ := item.Arguments.(string)
		name, declared := a.names.Declared(item.Name)
		a.answersItself = a.answersItself || !declared || !json.Valid([]byte(arguments))
		a.altered = a.altered || !inference.IsCallID(item.CallID)
		if a.open != "" {
			a.restart()
		}
		a.draft.AddCall(inference.Call{ID: item.CallID, Name: name, Arguments: arguments})
	case item.Type == codexrpc.ResponseFunctionOutput && len(a.draft.Calls()) > 0:
		// Codex records a result only after the stream has ended, and this one has not completed.
		a.err = worker.BrokenOff()
	case strings.HasSuffix(item.Type, "_call"):
		a.err = nativeToolUsed(item.Type)
	}
}

func (a *answer) takeRetry(cause codexrpc.TurnError) {
	if a.finish = incomplete(cause); a.finish != "" {
		return
	}
	if a.retryingSince.IsZero() {
		a.retryingSince = time.Now()
	}
	// The caller decides whether to wait out a rate limit, and no wait mends an account.
	status := Status(cause)
	hopeless := status == http.StatusTooManyRequests || status == http.StatusForbidden || a.overSocket && IsSocketTrouble(cause)
	if a.restart(); a.err == nil && (hopeless || time.Since(a.retryingSince) > retryPatience) {
		a.cause = &cause
	}
}

// restart forgets a try that Codex has given up.
func (a *answer) restart() {
	a.err, a.message, a.open, a.altered = a.draft.Restart(), "", "", true
	// Codex would have the model go on from a message that was whole.
	if a.spoken {
		a.err = worker.BrokenOff()
	}
	clear(a.streamed)
}

func (a *answer) takeEnd(turn codexrpc.Turn) {
	switch {
	case turn.Status == codexrpc.TurnCompleted:
		a.finish = inference.FinishEnd
	case turn.Error == nil:
		a.err = api.Errorf(api.CodeWorkerFailed, "Codex ended the turn as %q", turn.Status)
	default:
		if a.finish = incomplete(*turn.Error); a.finish == "" {
			a.cause = turn.Error
		}
	}
}

// incomplete recognises a response that the provider cut short. Codex reports one
// as an error of no particular kind, with the provider's reason at its end.
func incomplete(cause codexrpc.TurnError) inference.Finish {
	switch text := cause.Message + cause.Details; {
	case strings.HasSuffix(text, "reason: max_output_tokens"):
		return inference.FinishLength
	case strings.HasSuffix(text, "reason: content_filter"):
		return inference.FinishRefusal
	default:
		return ""
	}
}
