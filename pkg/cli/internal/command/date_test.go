package command

import (
	"testing"
	"time"
)

func TestComingTimeReadsAsPeopleTypeIt(t *testing.T) {
	now := time.Date(2027, 1, 5, 10, 0, 0, 0, time.FixedZone("", 3600))
	for typed, want := range map[string]string{
		"02:30": "06 02:30", "11:00": "05 11:00", "3 pm": "05 15:00", "2h": "05 12:00", "in 1d": "06 10:00", "+90m": "05 11:30",
		"2027-01-31 02:30": "31 02:30", " 31 jan 2027 2:30": "31 02:30", "2027-01-31T02:30Z": "31 03:30",
		"3": "", "01/02/2027": "", "tonight": "",
	} {
		got, err := parseComing(typed, now)
		if (err != nil) != (want == "") || err == nil && got.In(now.Location()).Format("02 15:04") != want {
			t.Errorf("%q is %v, %v; want %q", typed, got, err, want)
		}
	}
}
