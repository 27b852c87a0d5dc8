package scripted

import (
	"context"
	"net/http"
	"slices"
	"strconv"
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
	header() http.Header
	text(delta string)
	reasoning(text string)
	call(id, name, arguments string)
	shell(command string, escalated bool)
	writeFile(path, content string)
	structured(delta string)
	usage(account Account)
	exhausted(window Window)
	overflow(tokens, most int)
	refuse(status int, message string)
	finish(u usage, truncated bool)
}

type usage struct{ Input, Cached, Output int }

func defaultUsage() usage { return usage{Input: 11, Output: 7} }

func play(ctx context.Context, req *Request, reply Reply, out writer) {
	p := &player{gone: ctx.Done(), req: req, out: enveloped(req, out), plain: out, usage: defaultUsage()}
	for _, step := range reply.steps {
		if !step(p) {
			return
		}
	}
	p.finish(false)
}

func (p *player) finish(truncated bool) {
	if script := p.req.script; script != nil {
		script.reported.Add(int64(p.usage.Input + p.usage.Output))
	}
	p.out.finish(p.usage, truncated)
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
func Call(name, arguments string) Reply { return CallWithID("", name, arguments) }

// CallWithID is [Call] with an ID that the test chooses.
func CallWithID(id, name, arguments string) Reply {
	return continuing(func(p *player) { p.out.call(id, name, arguments) })
}

// Shell runs a command with the CLI's own shell tool.
func Shell(command string) Reply {
	return continuing(func(p *player) { p.out.shell(command, false) })
}

// Escalate asks to run a command outside the CLI's sandbox, if it has one. Codex also asks about a plain
// command that its sandbox stops, but only if that happens within a moment, so no test can rely on it.
func Escalate(command string) Reply {
	return continuing(func(p *player) { p.out.shell(command, true) })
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
	return ending(func(p *player) { p.finish(true) })
}

// UsageLimit refuses the request because the subscription's quota is spent. A
// zero reset leaves the time unknown. It must be a reply's first step.
func UsageLimit(reset time.Time) Reply {
	return metered(100, reset, false)
}

// UsageWarning marks the reply as served with 90% of the quota used. It must be
// a reply's first step.
func UsageWarning(reset time.Time) Reply {
	return metered(warningPercent, reset, false)
}

// Overage marks the reply as served on paid extra usage. It must be a reply's
// first step.
func Overage(reset time.Time) Reply {
	return metered(100, reset, true)
}

// metered reports a five-hour window for one reply, whatever the [Account] says.
func metered(usedPercent int, reset time.Time, credits bool) Reply {
	account := Account{Windows: []Window{{Length: FiveHours, UsedPercent: usedPercent, Reset: reset}}, Credits: credits}
	return Reply{[]step{func(p *player) bool { return meter(p.out, account, p.req.Model) }}}
}

// RateLimit refuses the request with a 429 that passes, and is no usage limit.
func RateLimit(retryAfter time.Duration) Reply {
	return ending(func(p *player) {
		p.out.header().Set("Retry-After", strconv.Itoa(int(retryAfter.Seconds())))
		p.out.refuse(http.StatusTooManyRequests, "Rate limit reached. Please try again in "+strconv.Itoa(int(retryAfter.Seconds()))+"s.")
	})
}

// Overflow refuses the request as too long for the model's context window.
func Overflow(tokens, most int) Reply {
	return ending(func(p *player) { p.out.overflow(tokens, most) })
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
