package backends_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/testing/scripted"
)

func TestContinuation(t *testing.T) {
	onEachCLI(t, func(t *testing.T, r *rig) {
		r.reconfigure(func(p *config.Profile) { p.Concurrency = 2 })
		keep(t, r, []promise{
			{"a tool loop extends one prefix under one cache key", toolLoop},
			{"in place and by replay the model sees the same", inPlaceEqualsReplay},
			{"held workers yield to new conversations", heldWorkersYield},
		})
	})
}

func toolLoop(t *testing.T, r *rig) {
	const turns = 6
	script := r.Model.Script(scripted.Call("f", `{"n": 1, "a": "<"}`).Then(scripted.Call("f", `{}`)))
	turn := turnOf(system("loop"), user(script.Marker))
	turn.Functions = functions("f")
	for i := range turns {
		calls := r.run(t, turn).Calls
		calls[0].Arguments = `{"a":"\u003c","n":1}` // as an SDK might send them back
		turn.Messages = append(turn.Messages, assistant("", calls...), resultOf(calls[1].ID, "second"), resultOf(calls[0].ID, fmt.Sprint(i)))
	}
	equal(t, "turns in place", r.stats().Continued, turns-1)
	sent := script.Requests()
	equal(t, "model calls", len(sent), turns)
	for i := 1; i < len(sent); i++ {
		equal(t, "cache key", sent[i].CacheKey, sent[0].CacheKey)
		equal(t, "prefix", sent[i].Messages[:len(sent[i-1].Messages)], sent[i-1].Messages)
	}
}

// inPlaceEqualsReplay walks random conversations. At every turn the model must see
// just the caller's history, and so must a second principal who sends the same.
func inPlaceEqualsReplay(t *testing.T, r *rig) {
	var reply atomic.Pointer[scripted.Reply]
	random := rand.New(rand.NewPCG(1, 2))
	twists := []twist{none, hugeResult, none, editHistory, none, oddResults, none, userAfterResults, none, changeSettings}
	continued := 0
	for conversation := range 4 {
		script := r.Model.ScriptFunc(func(*scripted.Request) scripted.Reply { return *reply.Load() })
		turn := turnOf(system("rules"), user(script.Marker))
		turn.Functions, turn.Principal = functions("f", "g"), "owner"
		for step, mayContinue := 0, false; step < 6; step++ {
			twist := twists[(conversation*6+step)%len(twists)]
			reply.Store(new(randomReply(random, twist != none)))
			before, index := r.stats().Continued, len(script.Requests())

			if step%3 == 2 {
				stranger := turn
				stranger.Principal = "stranger"
				r.run(t, stranger)
				equal(t, "turns continued for another principal", r.stats().Continued, before)
			}
			result := r.run(t, turn)
			inPlace := r.stats().Continued > before
			if inPlace {
				continued++
			}
			if inPlace && !mayContinue {
				t.Errorf("conversation %d, step %d: a changed conversation was continued in place", conversation, step)
			}
			for _, sent := range script.Requests()[index:] {
				equal(t, fmt.Sprintf("conversation %d, step %d, in place %t", conversation, step, inPlace), seenBy(sent), meantBy(turn))
			}
			turn.Messages = append(turn.Messages, assistant(result.Text, result.Calls...))
			mayContinue = twist.extend(random, &turn, result.Calls)
		}
	}
	if continued < 8 {
		t.Errorf("only %d turns ran in place, too few to compare", continued)
	}
}

func randomReply(random *rand.Rand, mustCall bool) scripted.Reply {
	calls := random.IntN(3)
	if mustCall {
		calls++
	}
	var reply scripted.Reply
	if calls == 0 || random.IntN(2) == 0 {
		reply = scripted.Text(randomText(random))
	}
	for range calls {
		reply = reply.Then(scripted.Call([]string{"f", "g"}[random.IntN(2)], fmt.Sprintf(`{"n":%d}`, random.IntN(100))))
	}
	return reply
}

func randomText(random *rand.Rand) string {
	words := []string{"/clear", "@note.txt", "$skill", "né 雪 🦊", `"quoted\"`, "<tag>", "two\nlines", "plain"}
	return fmt.Sprint(words[random.IntN(len(words))], " ", random.IntN(1000))
}

// twist is what a caller does to a conversation, besides answering its calls.
type twist int

const (
	none twist = iota
	hugeResult
	oddResults
	userAfterResults
	editHistory
	changeSettings
)

// extend adds the caller's next messages, and reports whether the conversation is still the one that a worker holds.
func (w twist) extend(random *rand.Rand, turn *inference.Turn, calls []inference.Call) bool {
	var next []inference.Message
	for _, call := range calls {
		next = append(next, resultOf(call.ID, randomText(random)))
	}
	switch w {
	case none:
		if len(calls) == 0 {
			next = append(next, user(randomText(random)))
		}
	case hugeResult:
		next[0].Parts[0].Text = strings.Repeat("0123456789", []int{9_000, 60_000}[len(turn.Messages)%2])
	case oddResults:
		next[0].Parts[0].Text = []string{"", " padded\n"}[random.IntN(2)]
	case userAfterResults:
		next = append(next, user(randomText(random)))
	case editHistory:
		turn.Messages = slices.Clone(turn.Messages)
		turn.Messages[1] = user(turn.Messages[1].Parts[0].Text + ", edited")
	case changeSettings:
		turn.Messages = slices.Clone(turn.Messages)
		turn.Messages[0] = system(randomText(random))
	}
	turn.Messages = append(turn.Messages, next...)
	return w != editHistory && w != changeSettings
}

type view struct {
	System   string
	Messages []scripted.Message
}

func seenBy(request *scripted.Request) view {
	return view{request.System, request.Messages}
}

func meantBy(turn inference.Turn) view {
	v := view{System: turn.Messages[0].Parts[0].Text}
	for _, message := range turn.Messages[1:] {
		text := message.Parts[0].Text
		switch {
		case message.Role == inference.RoleTool:
			v.Messages = append(v.Messages, scripted.Message{Role: scripted.Returned, CallID: message.CallID, Text: text})
		case text != "":
			v.Messages = append(v.Messages, scripted.Message{Role: scripted.Role(message.Role), Text: text})
		}
		for _, call := range message.Calls {
			v.Messages = append(v.Messages, scripted.Message{Role: scripted.Called, CallID: call.ID, Name: call.Name, Text: call.Arguments})
		}
	}
	return v
}

func heldWorkersYield(t *testing.T, r *rig) {
	// More conversations than the pool has workers are left waiting for a result.
	script := r.Model.Script(scripted.Call("f", `{}`))
	var turns []inference.Turn
	for i := range 10 {
		turn := turnOf(user(fmt.Sprint(script.Marker, " ", i)))
		turn.Functions = functions("f")
		call := r.run(t, turn).Calls[0]
		turn.Messages = append(turn.Messages, assistant("", call), resultOf(call.ID, "late"))
		turns = append(turns, turn)
	}
	equal(t, "model calls", len(script.Requests()), len(turns))
	r.run(t, turns[0])
	equal(t, "the first conversation", script.Request(t, len(turns)).Texts(scripted.Returned), []string{"late"})
	if n := r.stats().Processes; n > r.profile.Config.Concurrency+1 {
		t.Errorf("there are %d processes", n)
	}
}
