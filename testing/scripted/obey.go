package scripted

import (
	"net/http"
	"strings"
	"time"
)

// Obey answers with [DefaultText], after following any lines of the last user
// message that read "!say TEXT", "!shell COMMAND", "!sleep DURATION" or "!hang".
// It lets a prompt script a model that runs in another process.
func Obey(req *Request) Reply {
	var reply Reply
	if req.Last().Role != User {
		return Text(DefaultText)
	}
	for line := range strings.Lines(req.Last().Text) {
		verb, argument, _ := strings.Cut(strings.TrimSpace(line), " ")
		switch verb {
		case "!say":
			return reply.Then(Text(argument))
		case "!shell":
			return reply.Then(Shell(argument))
		case "!hang":
			return Hang()
		case "!sleep":
			d, err := time.ParseDuration(argument)
			if err != nil {
				return Error(http.StatusBadRequest, err.Error())
			}
			reply = reply.Then(Delay(d))
		}
	}
	return reply.Then(Text(DefaultText))
}
