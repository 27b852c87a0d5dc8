package command

import (
	"strings"
	"time"

	"github.com/firefly-bridge/firefly/pkg/internal/config"
)

// parseDate takes only spellings that have one meaning, so not 03/04/2026.
func parseDate(text string, zone *time.Location) (_ time.Time, ok bool) {
	plain := strings.ToUpper(strings.Join(strings.Fields(strings.ReplaceAll(text, ",", " ")), " "))
	for _, day := range []string{"2006-1-2", "2006/1/2", "2006.1.2", "20060102", "2 Jan 2006", "2 January 2006", "Jan 2 2006", "January 2 2006"} {
		for _, clock := range []string{"", " 15:04", "T15:04", " 15:04:05", "T15:04:05", " 15:04:05Z07:00", "T15:04:05Z07:00", "T15:04Z07:00"} {
			if date, err := time.ParseInLocation(day+clock, plain, zone); err == nil {
				return date, true
			}
		}
	}
	return time.Time{}, false
}

// parseComing takes a date, a time of day, which is the next such, or a wait such as "2h".
func parseComing(text string, now time.Time) (time.Time, error) {
	plain := strings.ToUpper(strings.Join(strings.Fields(text), ""))
	if date, ok := parseDate(text, now.Location()); ok {
		return date, nil
	}
	for _, layout := range []string{"15:04", "15:04:05", "3PM", "3:04PM"} {
		clock, err := time.Parse(layout, plain)
		if err != nil {
			continue
		}
		on := func(day int) time.Time {
			return time.Date(now.Year(), now.Month(), day, clock.Hour(), clock.Minute(), clock.Second(), 0, now.Location())
		}
		if today := on(now.Day()); today.After(now) {
			return today, nil
		}
		return on(now.Day() + 1), nil
	}
	if wait, err := config.ParseDuration(strings.TrimPrefix(strings.TrimPrefix(plain, "IN"), "+")); err == nil && wait > 0 && strings.Trim(plain, "+0123456789") != "" {
		return now.Add(wait), nil
	}
	return now, Usagef("%q is not a time with one meaning; write it as 02:30, as 2026-01-31 02:30, or as a wait such as 2h", text)
}

// ParsePast reads a flag that takes a date, or an age such as "30d".
func ParsePast(flag, text string, now time.Time) (time.Time, error) {
	plain := strings.ToUpper(strings.Join(strings.Fields(text), " "))
	switch plain {
	case "":
		return now, Usagef("%s is missing; give a day such as 2026-01-31, or an age such as 30d", flag)
	case "NOW":
		return now, nil
	}
	if age, err := config.ParseDuration(strings.TrimSuffix(plain, " AGO")); err == nil && age > 0 {
		if err := config.CheckAge(text); err != nil {
			return now, Usagef("%s %v", flag, err)
		}
		return now.Add(-age), nil
	}
	if date, ok := parseDate(text, now.Location()); ok {
		return date, nil
	}
	return now, Usagef("%q is not a date with one meaning; put the year first, as in 2026-01-31, or give an age such as 30d", text)
}
