package schedules

import (
	"cmp"
	"errors"
	"strings"
	"time"
	_ "time/tzdata" // a small system may have no zones of its own

	"github.com/netresearch/go-cron"

	"github.com/firefly-bridge/firefly/pkg/api"
)

// times are those at which a schedule is due.
type times struct {
	once time.Time
	spec *cron.SpecSchedule
	zone *time.Location
}

func parseTimes(timing api.Timing) (t times, err error) {
	refuse := func(param, format string, args ...any) (times, error) {
		return t, api.Errorf(api.CodeInvalidRequest, format, args...).WithParam(param)
	}
	if t.once, t.zone = timing.At, time.Local; timing.At.IsZero() == (timing.Cron == "") {
		return refuse("cron", "give either a time, to start the work once, or a cron expression")
	}
	if timing.TimeZone != "" {
		if t.zone, err = time.LoadLocation(timing.TimeZone); err != nil {
			return refuse("time_zone", "there is no time zone %q; write it as `timedatectl list-timezones` does, such as Europe/Paris", timing.TimeZone)
		}
	}
	if timing.Cron == "" {
		return t, nil
	}
	if strings.Contains(timing.Cron, "TZ=") {
		return refuse("cron", "give the time zone apart from the cron expression, as with --tz Europe/Paris")
	}
	parsed, err := cron.MustNewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor | cron.DowOrDom).Parse(strings.ToLower(timing.Cron))
	spec, isSpec := parsed.(*cron.SpecSchedule)
	if err != nil || !isSpec {
		return refuse("cron", "%q is no cron expression (%v); write the minute, hour, day of month, month and day of week, as in \"30 2 * * 1-5\"",
			timing.Cron, cmp.Or(err, errors.New("it names no time of day")))
	}
	t.spec, spec.Location = spec, time.UTC
	return t, nil
}

// after returns the first time after the given one, or zero if there is none.
//
// When the clocks change, a time of day that is left out is due at the change, and one that comes twice is due
// the first time. An expression for every hour follows the time that passes instead, as cron does.
func (t times) after(moment time.Time) time.Time {
	const allHours = 1<<24 - 1
	switch {
	case t.spec == nil && t.once.After(moment):
		return t.once
	case t.spec == nil:
		return time.Time{}
	case t.spec.Hour&allHours == allHours:
		zoned := *t.spec
		zoned.Location = t.zone
		return zoned.Next(moment).UTC()
	}
	for reading := t.spec.Next(t.reading(moment)); !reading.IsZero(); reading = t.spec.Next(reading) {
		if due := t.firstAt(reading); due.After(moment) {
			return due
		}
	}
	return time.Time{}
}

// reading returns what the zone's clocks show at a moment, written as a time in UTC.
func (t times) reading(moment time.Time) time.Time {
	_, offset := moment.In(t.zone).Zone()
	return moment.UTC().Add(time.Duration(offset) * time.Second)
}

// firstAt returns the first moment at which the zone's clocks have reached a reading.
func (t times) firstAt(reading time.Time) time.Time {
	// No zone is a day ahead of UTC, so this is before that moment.
	for period := reading.Add(-24 * time.Hour); ; {
		due := reading.Add(period.Sub(t.reading(period)))
		_, end := period.In(t.zone).ZoneBounds()
		switch {
		case due.Before(period):
			return period
		case end.IsZero() || due.Before(end):
			return due
		}
		period = end.UTC()
	}
}

// latest returns the last time up to now, given the first, and how many came before it.
func (t times) latest(first, now time.Time) (due time.Time, missed int) {
	for due = first; ; missed++ {
		next := t.after(due)
		if next.IsZero() || next.After(now) {
			return due, missed
		}
		due = next
	}
}
