package progress

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/render"
)

// LastSeen says why the state of work on a node may be out of date. It is empty for the zero time.
func LastSeen(node string, at, now time.Time) string {
	if at.IsZero() {
		return ""
	}
	return fmt.Sprintf("last seen %s, when the node %s was lost", render.Relative(at, now), node)
}

// NodeLoad says how much work a node has.
func NodeLoad(node api.Node) string {
	load := fmt.Sprintf("%d running", node.Running)
	if node.Slots > 0 {
		load = fmt.Sprintf("%d of %d running", node.Running, node.Slots)
	}
	if node.Queued > 0 {
		load += fmt.Sprintf(", %d queued", node.Queued)
	}
	return load
}

// NodeCLIs lists the profiles, each with what its CLI lacks on a node.
func NodeCLIs(node api.Node) string {
	var words []string
	for _, cli := range node.CLIs {
		switch {
		case cli.Error == nil:
			words = append(words, cli.Profile)
		case cli.Error.Code == api.CodeCLINotInstalled:
			words = append(words, cli.Profile+" (missing)")
		default:
			words = append(words, cli.Profile+" (signed out)")
		}
	}
	return strings.Join(words, ", ")
}

// NodeFaults returns why a node cannot run a profile that lists it, or any profile at all, or one whose CLI it has.
func NodeFaults(node api.Node) (faults []string) {
	isUseless := !slices.ContainsFunc(node.CLIs, func(cli api.NodeCLI) bool { return cli.Error == nil })
	for _, cli := range node.CLIs {
		if node.SSH != "" && cli.Error != nil && (cli.Listed || isUseless || cli.Error.Code != api.CodeCLINotInstalled) && !slices.Contains(faults, cli.Error.Message) {
			faults = append(faults, cli.Error.Message)
		}
	}
	return faults
}

// PrintNodes prints a table of nodes, and then what is wrong with any. The headings are those of the name, the state and the cells.
func PrintNodes(out *render.Output, nodes []api.Node, now time.Time, headings []string, cells func(api.Node) []any) {
	table := out.Table(append(headings, "LOAD", "CLIS")...)
	for _, node := range nodes {
		var state render.Styled
		switch node.State {
		case api.NodeConnected:
			state = render.Good(string(node.State))
		case api.NodeDisconnected:
			state = render.Bad(string(node.State))
		default:
			state = render.Busy(string(node.State))
		}
		table.Row(slices.Concat([]any{node.Name, state}, cells(node), []any{NodeLoad(node), NodeCLIs(node)})...)
	}
	table.Print()
	for _, node := range nodes {
		if node.Error != nil && node.LastSeen.IsZero() {
			out.Linef("%s %s", render.Bad(node.Name+":"), node.Error.Message)
		} else if node.Error != nil {
			out.Linef("%s last seen %s: %s", render.Bad(node.Name+":"), render.Relative(node.LastSeen, now), node.Error.Message)
		}
		for _, warning := range slices.Concat(NodeFaults(node), node.Warnings) {
			out.Linef("%s %s", render.Warn(node.Name+":"), warning)
		}
	}
}
