package store

import "time"

// Stamp is how a time is stored: Unix microseconds, or 0 for the zero time.
func Stamp(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMicro()
}

// Time undoes [Stamp], in UTC.
func Time(stamp int64) time.Time {
	if stamp == 0 {
		return time.Time{}
	}
	return time.UnixMicro(stamp).UTC()
}

// Flag is how a truth value is stored: 1 or 0.
func Flag(set bool) int64 {
	if set {
		return 1
	}
	return 0
}
