package worker

import (
	"strconv"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
)

// CallIDs gives a history's calls IDs that are legal and distinct, and the caller's own wherever possible.
type CallIDs struct {
	all, taken map[string]bool
	// uses counts the calls that have had each of the caller's IDs, and current has the ID last given to it.
	uses    map[string]int
	current map[string]string
}

// NewCallIDs prepares for the calls of messages.
func NewCallIDs(messages []inference.Message) CallIDs {
	c := CallIDs{all: map[string]bool{}, taken: map[string]bool{}, uses: map[string]int{}, current: map[string]string{}}
	for _, message := range messages {
		for _, call := range message.Calls {
			c.all[call.ID] = true
		}
	}
	return c
}

// Call returns the ID for the next call.
func (c CallIDs) Call(original string) string {
	id := original
	// Claude Code takes a_2 for a part of the call a, and drops its result.
	if i := strings.LastIndex(id, "_"); i >= 0 && c.all[id[:i]] {
		id = id[:i] + "-" + id[i+1:]
	}
	// Some clients number the calls of each turn from zero, but here an ID may occur only once.
	for c.uses[original]++; !inference.IsCallID(id) || c.taken[id]; {
		id = strings.ReplaceAll(inference.Alias(id+"-"+strconv.Itoa(c.uses[original])), "_", "-")
	}
	c.current[original], c.taken[id] = id, true
	return id
}

// Result returns the ID of the latest call that had the caller's ID.
func (c CallIDs) Result(original string) string { return c.current[original] }
