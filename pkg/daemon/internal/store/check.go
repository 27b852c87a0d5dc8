package store

import (
	"context"

	"golang.org/x/sys/unix"

	"github.com/firefly-bridge/firefly/pkg/api"
)

// Check reads the whole database in search of damage. It holds up no write, and
// unlike a transaction it gives up with ctx.
func (s *Store) Check(ctx context.Context) (api.DatabaseReport, error) {
	var report api.DatabaseReport
	err := s.readers.QueryRowContext(ctx, `
		SELECT file, page_count * page_size FROM pragma_database_list, pragma_page_count, pragma_page_size WHERE name = 'main'`,
	).Scan(&report.Path, &report.Bytes)
	if err != nil {
		return report, err
	}
	var disk unix.Statfs_t
	if err := unix.Statfs(report.Path, &disk); err != nil {
		return report, err
	}
	report.FreeBytes = int64(disk.Bavail) * int64(disk.Bsize) //nolint:unconvert // its type depends on the architecture

	// Damage that is bad enough fails the statement itself.
	var verdict string
	if err := s.readers.QueryRowContext(ctx, "PRAGMA quick_check(1)").Scan(&verdict); err != nil {
		verdict = err.Error()
	}
	if verdict != "ok" {
		report.Problem = verdict
	}
	return report, ctx.Err()
}
