package probe

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/firefly-bridge/firefly/pkg/internal/atomicfile"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/node/internal/subprocess"
)

const (
	// Each fetch runs the CLI. So starts that come together share one, and the pause after one
	// that failed doubles from shortestPause up to longestPause.
	shortestPause = 2 * time.Second
	longestPause  = time.Hour
)

// modelList is what a CLI says of its models.
type modelList struct {
	catalog        []byte
	contextWindows map[string]int
	// confirmed says that the list is the account's own.
	confirmed bool
}

// catalog is a profile's saved list of models.
type catalog struct {
	// path is empty, and failure says why, if there is none.
	path, digest   string
	failure        error
	contextWindows map[string]int
	// source is the stamp of the program and the sign-in that gave the list.
	source    string
	confirmed bool
	fetchedAt time.Time
	// pause is zero if the last fetch succeeded.
	pause time.Duration
}

func (c *catalog) isDue(source string, starting bool) bool {
	age := time.Since(c.fetchedAt)
	if source != c.source || starting && age > shortestPause || c.pause > 0 && age > c.pause {
		return true
	}
	_, err := os.Stat(c.path)
	return c.path != "" && err != nil
}

// refreshCatalog fetches the list of models if it is due. That is also how an expired sign-in is
// renewed before workers start: the refresh token works once, and the CLI's processes race for it.
func (p *Prober) refreshCatalog(ctx context.Context, c *catalog, spec nodeproto.CLISpec, dir string, cli subprocess.Command, source func() string) {
	list := upkeepOf(spec.Provider).listModels
	if list == nil || !c.isDue(source(), spec.Starting) {
		return
	}
	_, lost := os.Stat(c.path)
	sound := c.confirmed && lost == nil && c.source == source()

	p.renewing.Lock()
	// A CLI that is ended during a renewal has spent its refresh token, and not saved the next.
	models, err := list(context.WithoutCancel(ctx), cli, dir)
	p.renewing.Unlock()

	c.source, c.fetchedAt = source(), time.Now()
	if sound && (err != nil || !models.confirmed) {
		return
	}
	path := filepath.Join(dir, "models.json")
	if err == nil {
		err = atomicfile.Write(path, models.catalog)
	}
	c.path, c.digest, c.contextWindows = path, digest([]string{string(models.catalog)}), models.contextWindows
	if c.failure, c.confirmed = err, models.confirmed && err == nil; err != nil {
		c.path = ""
	}
	if c.pause = min(max(2*c.pause, shortestPause), longestPause); c.confirmed {
		c.pause = 0
	}
}
