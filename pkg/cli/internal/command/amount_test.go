package command

import "testing"

func TestAmountReadsAsPeopleTypeIt(t *testing.T) {
	for typed, want := range map[string]int64{"60": 60, "500k": 500_000, "1.5 M": 1_500_000, "2m": 2_000_000, "2,000,000": 2_000_000, "1.500": 0, "1,5M": 0, "0": 0, "-1": 0, "lots": 0} {
		if got, err := parseAmount(typed); got != want || (err != nil) != (want == 0) {
			t.Errorf("%q is %d, %v; want %d", typed, got, err, want)
		}
	}
}
