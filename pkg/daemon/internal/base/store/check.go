package store

import (
	"context"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/firefly-bridge/firefly/pkg/api"
)

// Check reads the whole database in search of damage. It holds up no write, and
// unlike a transaction it gives up with ctx.
func (s *Store) Check(ctx context.Context) (api.DatabaseReport, error) {
	report := api.DatabaseReport{Path: s.path}
	var disk unix.Statfs_t
	if err := unix.Statfs(filepath.Dir(s.path), &disk); err != nil {
		return report, err
	}
	report.FreeBytes = int64(disk.Bavail) * int64(disk.Bsize) //nolint:unconvert // its type depends on the architecture

	// The log and the caches may hold every page of a file that has been emptied.
	var verdict string
	err := checkLength(s.path)
	if err == nil {
		err = s.readers.QueryRowContext(ctx, `
			SELECT page_count * page_size, quick_check FROM pragma_page_count, pragma_page_size, pragma_quick_check(1)`,
		).Scan(&report.Bytes, &verdict)
	}
	// Damage that is bad enough fails the statement itself.
	if err != nil {
		verdict = err.Error()
	}
	if verdict != "ok" {
		report.Problem = verdict
	}
	return report, ctx.Err()
}
