package journal

// Rewind has the mirror of a restored database go on after seq at the latest,
// since the entries after that one are numbered anew.
func Rewind(cursorFile, controller string, seq int64) error {
	c := cursor{path: cursorFile, controller: controller}
	if c.load() <= seq {
		return nil
	}
	return c.save(seq)
}
