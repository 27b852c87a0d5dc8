package store

import (
	"errors"
	"fmt"
	"os"

	"github.com/mattn/go-sqlite3"

	"github.com/firefly-bridge/firefly/pkg/api"
)

// RestoreAdvice ends every message about damage.
const RestoreAdvice = "run `firefly stop --all`, then `firefly restore FILE` with a sound backup"

// minLength is SQLite's smallest page.
const minLength = 512

// damage is a fault in a database's file that was found without an error from SQLite.
type damage string

func (d damage) Error() string { return string(d) }

// checkLength must come before SQLite sees the file, because SQLite takes an empty
// one for a new database, and deletes the write-ahead log beside it.
func checkLength(path string) error {
	info, err := os.Stat(path)
	if err == nil && info.Size() < minLength {
		return damage(fmt.Sprintf("its file has been cut to %d bytes", info.Size()))
	}
	return err
}

// explainDamage adds the way out to an error that shows damage, and returns any other as it is.
func explainDamage(err error) error {
	_, found := errors.AsType[damage](err)
	failure, _ := errors.AsType[sqlite3.Error](err)
	if !found && failure.Code != sqlite3.ErrCorrupt && failure.Code != sqlite3.ErrNotADB && failure.ExtendedCode != sqlite3.ErrIoErrShortRead {
		return err
	}
	return api.Errorf(api.CodeUnavailable, "the database is damaged: %v; %s", err, RestoreAdvice)
}
