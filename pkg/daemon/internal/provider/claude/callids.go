package claude

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/inference"
)

// invalidInID matches what the provider refuses in a call's ID.
var invalidInID = regexp.MustCompile(`[^a-zA-Z0-9_-]`)

// callIDs gives a history's calls IDs that survive a replay, which are the caller's wherever possible.
type callIDs struct {
	all, taken map[string]bool
	// current has the ID last given to each of the caller's.
	current map[string]string
}

func newCallIDs(messages []inference.Message) callIDs {
	c := callIDs{all: map[string]bool{}, taken: map[string]bool{}, current: map[string]string{}}
	for _, message := range messages {
		for _, call := range message.Calls {
			c.all[invalidInID.ReplaceAllString(call.ID, "-")] = true
		}
	}
	return c
}

func (c callIDs) assign(original string) string {
	id := invalidInID.ReplaceAllString(original, "-")
	// Claude Code takes a_2 for a part of the call a, and drops its result.
	if i := strings.LastIndex(id, "_"); i >= 0 && c.all[id[:i]] {
		id = id[:i] + "-" + id[i+1:]
	}
	// Some clients number the calls of each turn from zero, but here an ID may occur only once.
	for id == "" || c.taken[id] {
		id += "-" + strconv.Itoa(len(c.taken))
	}
	c.current[original], c.taken[id] = id, true
	return id
}
