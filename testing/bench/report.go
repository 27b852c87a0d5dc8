package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/jedib0t/go-pretty/v6/table"
)

const mib = 1 << 20

// report prints tables as they come, and gathers the targets for the end.
type report struct {
	section string
	targets []table.Row
	missed  int
}

func (r *report) begin(section string) {
	r.section = section
	fmt.Printf("\n%s\n", section)
}

// atMost and atLeast record a target. The format shows one figure with its unit.
func (r *report) atMost(what, format string, got, bound float64) {
	r.target(what, fmt.Sprintf(format, got), "≤ "+fmt.Sprintf(format, bound), got <= bound)
}

func (r *report) atLeast(what, format string, got, bound float64) {
	r.target(what, fmt.Sprintf(format, got), "≥ "+fmt.Sprintf(format, bound), got >= bound)
}

func (r *report) target(what, got, want string, met bool) {
	verdict := "met"
	if !met {
		verdict = "MISSED"
		r.missed++
	}
	r.targets = append(r.targets, table.Row{r.section, what, got, want, verdict})
}

func (r *report) finish() error {
	if len(r.targets) > 0 {
		r.begin("targets")
		printTable(table.Row{"section", "what", "measured", "target", ""}, r.targets)
	}
	if r.missed > 0 {
		return fmt.Errorf("%d of %d targets missed", r.missed, len(r.targets))
	}
	return nil
}

func printTable(header table.Row, rows []table.Row) {
	t := table.NewWriter()
	t.SetStyle(table.StyleLight)
	t.Style().Format.Header = 0
	t.AppendHeader(header)
	t.AppendRows(rows)
	fmt.Println(t.Render())
}

// percentile returns the nearest-rank percentile of at least one value.
func percentile[T cmp.Ordered](values []T, percent float64) T {
	return slices.Sorted(slices.Values(values))[int(math.Ceil(percent/100*float64(len(values))))-1]
}

func median[T cmp.Ordered](values []T) T { return percentile(values, 50) }

func millis(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

func showMillis(d time.Duration) string { return fmt.Sprintf("%.1f ms", millis(d)) }

func showMiB(bytes int) string { return fmt.Sprintf("%.1f MiB", float64(bytes)/mib) }

func ratio[T ~int | ~int64](a, b T) float64 { return float64(a) / float64(b) }
