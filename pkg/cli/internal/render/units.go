package render

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
)

const day = 24 * time.Hour

// Duration writes d with its two largest units, as in "45s", "3m07s", "2h05m" or "3d04h".
func Duration(d time.Duration) string {
	switch d = max(d, 0).Round(time.Second); {
	case d < time.Minute:
		return fmt.Sprintf("%ds", d/time.Second)
	case d < time.Hour:
		return fmt.Sprintf("%dm%02ds", d/time.Minute, d%time.Minute/time.Second)
	case d < day:
		return fmt.Sprintf("%dh%02dm", d/time.Hour, d%time.Hour/time.Minute)
	default:
		return fmt.Sprintf("%dd%02dh", d/day, d%day/time.Hour)
	}
}

// Relative writes t as "3m07s ago" or "in 2h05m". The zero time is empty.
func Relative(t, now time.Time) string {
	switch {
	case t.IsZero():
		return ""
	case t.After(now):
		return "in " + Duration(t.Sub(now))
	default:
		return Duration(now.Sub(t)) + " ago"
	}
}

// Time writes t in the local zone, with how far off it is. The zero time is empty.
func Time(t, now time.Time) string {
	if t.IsZero() {
		return ""
	}
	return fmt.Sprintf("%s (%s)", t.Local().Format(time.DateTime), Relative(t, now))
}

// Count writes a number with its noun, as in "1 job" or "2 jobs".
func Count[N int | int64](n N, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}

// Bytes writes a size as "512B" or "1.5GiB".
func Bytes(n int64) string {
	if n < 1024 {
		return fmt.Sprintf("%dB", n)
	}
	size, units := float64(n)/1024, []string{"KiB", "MiB", "GiB", "TiB"}
	for len(units) > 1 && size >= 1024 {
		size, units = size/1024, units[1:]
	}
	return fmt.Sprintf("%.1f%s", size, units[0])
}

// Amount writes a number of tokens or requests as "950", "12.3k" or "2M".
func Amount(n int64) string {
	size, units := float64(n), []string{"", "k", "M", "B"}
	for len(units) > 1 && size >= 999.95 {
		size, units = size/1000, units[1:]
	}
	return strings.TrimSuffix(strconv.FormatFloat(size, 'f', 1, 64), ".0") + units[0]
}

// Allowance writes one as "2M/day". Nil is empty.
func Allowance(a *api.Allowance) string {
	if a == nil {
		return ""
	}
	return Amount(a.Amount) + "/" + string(a.Per)
}

// Usage writes what some work has used. What was not reported is unknown, and never zero.
func Usage(usage api.Usage, budget int64) string {
	var parts []string
	if usage.Total() > 0 {
		parts = append(parts, fmt.Sprintf("%d in (%d cached), %d out", usage.InputTokens, usage.CachedInputTokens, usage.OutputTokens))
	}
	if usage.Partial {
		parts = append(parts, "an unknown number that was not reported")
	}
	text := strings.Join(parts, ", and ")
	if budget > 0 {
		text = cmp.Or(text, "none") + ", of a budget of " + Amount(budget)
	}
	return text
}
