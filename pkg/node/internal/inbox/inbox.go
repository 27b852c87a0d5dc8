// Package inbox is the tool by which an agent reads and sends messages. It uses
// only its spool's files, so it works in a sandbox and while every service is
// down, and whatever it prints is one JSON value.
package inbox

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"io"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/node/internal/spool"
)

// pageSize keeps a listing from filling a model's context.
const pageSize = 8

const verbs = `peers | list [--after ID] | wait [--timeout D] [--after ID] | read DELIVERY_ID | rejects [--after ID] | rejected KEY | ` +
	`send --recipient AGENT_ID [--delivery inbox|direct] [--reply-to MESSAGE_ID] [--idempotency-key KEY], with {"text":"…"} on standard input`

// tool is one call of the tool.
type tool struct {
	spool *spool.Spool
	stdin io.Reader
	flags *flag.FlagSet
	args  []string
}

// usageError is a call that could never work, as against one that did not.
type usageError struct{ problem string }

func (e usageError) Error() string { return e.problem + "; the verbs are: " + verbs }

// Run runs one verb on the spool in dir, and returns the exit status: 0 when done, 1 on failure, 2 for wrong usage.
func Run(ctx context.Context, dir string, args []string, stdin io.Reader, stdout io.Writer) int {
	answer, err := run(ctx, dir, args, stdin)
	status := 0
	if _, wrongUsage := errors.AsType[usageError](err); wrongUsage {
		status, err = 2, api.Errorf(api.CodeInvalidRequest, "%v", err)
	} else if err != nil {
		status = 1
	}
	if err != nil {
		answer = api.ErrorResponse{Error: api.AsError(err)}
	}
	encoder := json.NewEncoder(stdout)
	encoder.SetEscapeHTML(false)
	if encoder.Encode(answer) != nil {
		return 1
	}
	return status
}

func run(ctx context.Context, dir string, args []string, stdin io.Reader) (any, error) {
	if len(args) == 0 {
		return nil, usageError{"a verb is missing"}
	}
	verb, known := map[string]func(tool, context.Context) (any, error){
		"peers": tool.peers, "list": tool.list, "wait": tool.wait, "read": tool.read,
		"send": tool.send, "rejects": tool.rejects, "rejected": tool.rejected,
		"help": tool.help, "--help": tool.help, "-h": tool.help,
	}[args[0]]
	if !known {
		return nil, usageError{"there is no verb " + args[0]}
	}
	files, err := spool.Open(dir)
	if err != nil {
		return nil, api.Errorf(api.CodeNotFound, `cannot open the agent's spool (%v); run the tool as "$FIREFLY_AGENT_TOOL"`, err)
	}
	defer files.Close()
	t := tool{spool: files, stdin: stdin, flags: flag.NewFlagSet(args[0], flag.ContinueOnError), args: args[1:]}
	t.flags.SetOutput(io.Discard)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	return verb(t, ctx)
}

// parse reads the flags that have been declared, and exactly the named arguments.
func (t tool) parse(names ...string) error {
	if err := t.flags.Parse(t.args); err != nil {
		return usageError{err.Error()}
	}
	if t.flags.NArg() < len(names) {
		return usageError{strings.Join(names, " ") + " is missing"}
	}
	if t.flags.NArg() > len(names) {
		return usageError{"unexpected argument " + t.flags.Arg(len(names))}
	}
	return nil
}

func (t tool) help(context.Context) (any, error) { return map[string]string{"verbs": verbs}, nil }

func (t tool) peers(context.Context) (any, error) {
	if err := t.parse(); err != nil {
		return nil, err
	}
	roster, err := t.spool.Roster()
	return struct {
		Self api.BusMember   `json:"self"`
		Run  string          `json:"run"`
		Data []api.BusMember `json:"data"`
	}{roster.Agent, roster.Run, append([]api.BusMember{}, roster.Peers...)}, err
}

// page returns the first of items, and if there are more, the ID to go on after.
func page[T any](items []T, id func(T) string) api.List[T] {
	if len(items) <= pageSize {
		return api.List[T]{Data: append([]T{}, items...)}
	}
	return api.List[T]{Data: items[:pageSize], NextCursor: new(id(items[pageSize-1]))}
}

// until calls done after each change of the spool, until it reports true or ctx ends.
func (t tool) until(ctx context.Context, done func() (bool, error)) error {
	if over, err := done(); over || err != nil {
		return err
	}
	changes, err := t.spool.Changes(ctx)
	if err != nil {
		return err
	}
	for {
		if over, err := done(); over || err != nil {
			return err
		}
		select {
		case <-changes:
		case <-ctx.Done():
			return nil
		}
	}
}
