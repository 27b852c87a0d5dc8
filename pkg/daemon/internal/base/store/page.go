package store

// Page is a place in a list of rows that is ordered by a time, and then by seq.
// Whoever reads a page moves it on to the last row read.
type Page struct {
	Stamp, Seq int64
	// Size is the most rows that a page has.
	Size int64
}
