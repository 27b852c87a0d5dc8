package scripted

import (
	"context"
	"net/http"
	"slices"
	"time"
)

// Reply is what the model does for one request, step by step. Join steps with
// [Reply.Then]: Text("a").Then(Hold(release), Text("b")).
type Reply struct{ steps []step }

// step plays one part of a reply, and reports whether the reply goes on.
type step func(*player) bool

// player is a reply in progress.
type player struct {
	gone  <-chan struct{} // closed when the CLI hangs up
	req   *Request
	out   writer
	plain writer // out, with no envelope
	usage usage
}

// writer puts a reply into one wire format.
type writer interface {
	text(delta string)
	reasoning(text string)
	call(name, arguments string)
	shell(command string)
	writeFile(path, content string)
	structured(delta string)
	quota(state quotaState, reset time.Time)
	refuse(status int, message string)
	finish(u usage, truncated bool)
}

type quotaState int

const (
	quotaLow quotaState = iota
	quotaOverage
	quotaSpent
)

type usage struct{ Input, Cached, Output int }

func defaultUsage() usage { return usage{Input: 11, Output: 7} }

func play(ctx context.Context, req *Request, reply Reply, out writer) {
	defer close(req.done)
	p := &player{gone: ctx.Done(), req: req, out: enveloped(req, out), plain: out, usage: defaultUsage()}
	for _, step := range reply.steps {
		if !step(p) {
			return
		}
	}
	p.out.finish(p.usage, false)
}

// Then returns the reply followed by more.
func (r Reply) Then(more ...Reply) Reply {
	steps := slices.Clone(r.steps)
	for _, next := range more {
		steps = append(steps, next.steps...)
	}
	return Reply{steps}
}

func continuing(do func(*player)) Reply {
	return Reply{[]step{func(p *player) bool { do(p); return true }}}
}

func ending(do func(*player)) Reply {
	return Reply{[]step{func(p *player) bool { do(p); return false }}}
}

// Text streams text, one delta for each argument. Adjacent texts form one block.
// If the request asks for Firefly's envelope, Text and [Call] go inside one.
func Text(deltas ...string) Reply {
	return continuing(func(p *player) {
		for _, delta := range deltas {
			p.out.text(delta)
		}
	})
}

// Prose is text that ignores any envelope or schema that the request asks for.
func Prose(text string) Reply {
	return continuing(func(p *player) { p.plain.text(text) })
}

// Reasoning reports the model's thinking.
func Reasoning(text string) Reply {
	return continuing(func(p *player) { p.out.reasoning(text) })
}

// Call calls a function by its bare name, with arguments in JSON. Several in
// one reply are parallel calls. Neither the name nor the arguments are checked.
func Call(name, arguments string) Reply {
	return continuing(func(p *player) { p.out.call(name, arguments) })
}

// Shell runs a command with the CLI's own shell tool.
func Shell(command string) Reply {
	return continuing(func(p *player) { p.out.shell(command) })
}

// WriteFile writes a file with the CLI's own editing tool. Codex's patch format
// always ends a file with a newline, so content should too.
func WriteFile(path, content string) Reply {
	return continuing(func(p *player) { p.out.writeFile(path, content) })
}

// JSON answers a request for schema output, in the way that the CLI asked for
// it. The value is not checked against the schema.
func JSON(value string) Reply {
	return continuing(func(p *player) { p.out.structured(value) })
}

// Usage sets the token counts, which are otherwise 11 in, none cached and 7
// out. The input count includes the cached tokens.
func Usage(input, cached, output int) Reply {
	return continuing(func(p *player) { p.usage = usage{input, cached, output} })
}

// Delay waits.
func Delay(d time.Duration) Reply {
	return Reply{[]step{func(p *player) bool { return await(p, time.After(d)) }}}
}

// Hold waits until release is closed.
func Hold(release <-chan struct{}) Reply {
	return Reply{[]step{func(p *player) bool { return await(p, release) }}}
}

// Hang waits until the CLI hangs up.
func Hang() Reply { return Hold(nil) }

func await[T any](p *player, event <-chan T) bool {
	select {
	case <-event:
		return true
	case <-p.gone:
		p.req.abandoned = true
		return false
	}
}

// TokenLimit ends the reply as cut short by the output token limit.
func TokenLimit() Reply {
	return ending(func(p *player) { p.out.finish(p.usage, true) })
}

// UsageLimit refuses the request because the subscription's quota is spent. A
// zero reset leaves the time unknown. It must be a reply's first step.
func UsageLimit(reset time.Time) Reply {
	return ending(func(p *player) { p.out.quota(quotaSpent, reset) })
}

// UsageWarning marks the reply as served with 90% of the quota used. It must be
// a reply's first step.
func UsageWarning(reset time.Time) Reply {
	return continuing(func(p *player) { p.out.quota(quotaLow, reset) })
}

// Overage marks the reply as served on paid extra usage. It must be a reply's
// first step.
func Overage(reset time.Time) Reply {
	return continuing(func(p *player) { p.out.quota(quotaOverage, reset) })
}

// Error fails the request: with the HTTP status if nothing has been sent, and
// with an error event otherwise.
func Error(status int, message string) Reply {
	return ending(func(p *player) { p.out.refuse(status, message) })
}

// Cut drops the connection.
func Cut() Reply {
	return ending(func(*player) { panic(http.ErrAbortHandler) })
}
