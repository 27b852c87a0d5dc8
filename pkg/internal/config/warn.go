package config

import (
	"fmt"
	"strings"
	"time"

	"github.com/firefly-bridge/firefly/pkg/internal/document"
)

// warn notes a value that is allowed, but is probably not what its author meant.
func (c *checker) warn(key document.Path, format string, args ...any) {
	c.warnings = append(c.warnings, c.doc.Errorf(key, format, args...).Error())
}

// retention turns off a retention with two readings. It is no error, since an
// earlier release accepted it, and an upgrade must leave the service running.
func (c *checker) retention(keep *Duration) {
	const key = "retention"
	if *keep == 0 {
		return
	}
	if err := CheckAge(fmt.Sprint(c.doc.Value(key))); err != nil {
		*keep = 0
		c.warn(key, "nothing is pruned, because %v", err)
	} else if time.Duration(*keep) < day {
		c.warn(key, `prompts and answers are deleted only %s after their job ends; for days, write a number such as "30d"`, *keep)
	}
}

// size warns of a number of bytes, written with no unit, that is far below usual for the key with the given names.
func (c *checker) size(size, usual Size, names ...string) {
	written := strings.TrimSpace(fmt.Sprint(c.doc.Value(names...)))
	if size == 0 || size >= max(usual>>10, 1<<10) || strings.Trim(written, "0123456789.") != "" {
		return
	}
	key := document.Root
	for _, name := range names {
		key = key.Key(name)
	}
	unit := "KiB"
	switch {
	case usual >= 1<<30 && size < 128:
		unit = "GiB"
	case usual >= 1<<20:
		unit = "MiB"
	}
	c.warn(key, `%s has no unit, so it means bytes; add one, as in "%[1]s%s"`, written, unit)
}
