package doctor

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/firefly-bridge/firefly/pkg/cli/internal/render"
)

// countTimeout bounds the count of files, of which worktrees can have millions.
const countTimeout = 5 * time.Second

// diskCheck shows all the room that Firefly takes on this machine.
func (e examination) diskCheck(ctx context.Context) check {
	ctx, cancel := context.WithTimeout(ctx, countTimeout)
	defer cancel()
	home, _ := os.UserHomeDir() // without one there are no sessions to count
	claude := filepath.Join(cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), filepath.Join(home, ".claude")), "projects")
	var sessions, total int64
	measure(ctx, claude, func(_ string, bytes int64) { sessions += bytes })
	byUse := map[string]int64{}
	measure(ctx, e.where.State, func(path string, bytes int64) {
		byUse[useOf(path)] += bytes
		total += bytes
	})

	var parts []string
	for _, use := range slices.SortedFunc(maps.Keys(byUse), func(a, b string) int { return cmp.Compare(byUse[b], byUse[a]) }) {
		parts = append(parts, use+" "+render.Bytes(byUse[use]))
	}
	lines := []string{render.Bytes(total) + " in " + e.where.State, strings.Join(parts, ", ")}
	if ctx.Err() != nil {
		lines[0] = "over " + lines[0] + ", where the count was cut short"
	}
	if sessions > 0 {
		lines = append(lines, fmt.Sprintf("%s in %s, where Claude Code keeps the sessions of jobs and your own", render.Bytes(sessions), claude))
	}
	return pass("disk", "%s", strings.TrimSpace(strings.Join(lines, "\n")))
}

// useOf says what a path in the state folder is for.
func useOf(path string) string {
	// A controller's files are in node/CONTROLLER/KIND.
	switch names := append(strings.SplitN(path, "/", 4), "", ""); {
	case strings.HasPrefix(path, "firefly.db"):
		return "database"
	case names[0] == "backups":
		return "backups"
	case names[0] == "node" && (names[2] == "work" || names[2] == "saved.git"):
		return "workspaces"
	case names[0] == "node" && names[2] == "profiles":
		return "the CLIs' private homes"
	default:
		return "other"
	}
}

// measure reports the room that each file below dir takes, until ctx ends.
func measure(ctx context.Context, dir string, report func(path string, bytes int64)) {
	const blockSize = 512
	_ = fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, _ error) error { // what cannot be read is not counted
		if entry == nil {
			return nil
		}
		if info, err := entry.Info(); err == nil {
			report(path, info.Sys().(*syscall.Stat_t).Blocks*blockSize)
		}
		return ctx.Err()
	})
}
