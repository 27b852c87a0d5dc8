package journal

import (
	"errors"
	"fmt"
	"os"
)

// cursor is a file that names a database and the last of its entries to be sent.
// It is not synced: a power cut that loses its end loses the journal's too.
type cursor struct {
	path       string
	controller string
}

// load returns 0, which mirrors everything, unless the file is about this database.
func (c cursor) load() int64 {
	data, _ := os.ReadFile(c.path)
	var (
		controller string
		seq        int64
	)
	if _, err := fmt.Sscan(string(data), &controller, &seq); err != nil || controller != c.controller {
		return 0
	}
	return seq
}

// save overwrites the file in one write of a fixed length, so it is never empty.
func (c cursor) save(seq int64) error {
	file, err := os.OpenFile(c.path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(file, "%s %19d\n", c.controller, seq)
	return errors.Join(err, file.Close())
}

// Rewind has the mirror of a restored database go on after seq at the latest,
// since the entries after that one are numbered anew.
func Rewind(cursorFile, controller string, seq int64) error {
	c := cursor{path: cursorFile, controller: controller}
	if c.load() <= seq {
		return nil
	}
	return c.save(seq)
}
