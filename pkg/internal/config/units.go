package config

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Size is a number of bytes, written as 1024 or "32MiB". As in systemd, a bare
// K, M, G or T is binary; kB, MB, GB and TB are decimal.
type Size int64

var sizeForm = regexp.MustCompile(`^(\d+(?:\.\d+)?)\s*(?:([kmgt])(i?b?)|b)?$`)

// UnmarshalText reads a size in any letter case.
func (s *Size) UnmarshalText(text []byte) error {
	match := sizeForm.FindStringSubmatch(strings.ToLower(strings.TrimSpace(string(text))))
	if match == nil {
		return fmt.Errorf(`%q is not a size; write a number of bytes, or one such as "512MiB" or "1.5GiB"`, text)
	}
	bytes, err := strconv.ParseFloat(match[1], 64)
	if prefix := match[2]; prefix != "" {
		base := 1024.0
		if match[3] == "b" {
			base = 1000
		}
		bytes *= math.Pow(base, float64(strings.Index("kmgt", prefix)+1))
	}
	if err != nil || bytes >= math.MaxInt64 {
		return fmt.Errorf("%q is too large a size", text)
	}
	*s = Size(math.Round(bytes))
	return nil
}

// String uses the largest binary unit that loses nothing.
func (s Size) String() string {
	units := []string{"B", "KiB", "MiB", "GiB", "TiB"}
	for len(units) > 1 && s != 0 && s%1024 == 0 {
		s, units = s/1024, units[1:]
	}
	return strconv.FormatInt(int64(s), 10) + units[0]
}

// Percent is a share, written as 150 or "150%".
type Percent int

// UnmarshalText reads a whole percentage.
func (p *Percent) UnmarshalText(text []byte) error {
	digits := strings.TrimSpace(strings.TrimSuffix(strings.TrimSpace(string(text)), "%"))
	share, err := strconv.ParseUint(digits, 10, 24)
	if err != nil {
		return fmt.Errorf(`%q is not a whole percentage; write one such as "20%%" or "150%%"`, text)
	}
	*p = Percent(share)
	return nil
}

func (p Percent) String() string { return strconv.Itoa(int(p)) + "%" }

// Duration is written as "90s", "10m", "2h30m" or "30d". A day is 24 hours.
type Duration time.Duration

const day = 24 * time.Hour

// ParseDuration reads the text form of a [Duration].
func ParseDuration(text string) (time.Duration, error) {
	bad := fmt.Errorf(`%q is not a duration; write a number and a unit, such as "90s", "10m", "2h30m" or "30d"`, text)
	rest := strings.ToLower(strings.TrimSpace(text))
	if splitNumber.MatchString(rest) {
		return 0, bad
	}
	rest = strings.Join(strings.Fields(rest), "")
	var days time.Duration
	if count, after, ok := strings.Cut(rest, "d"); ok {
		hours, err := time.ParseDuration(count + "h")
		if err != nil || strings.Trim(count, "0123456789.") != "" || hours > math.MaxInt64/24 {
			return 0, bad
		}
		if days, rest = 24*hours, after; rest == "" {
			return days, nil
		}
	}
	span, err := time.ParseDuration(rest)
	if err != nil || span < 0 || days+span < 0 {
		return 0, bad
	}
	return days + span, nil
}

// CheckAge refuses a duration with a capital M, which other tools read as months.
// It is for the age beyond which work is deleted, where minutes would be a costly guess.
func CheckAge(text string) error {
	match := capitalM.FindStringSubmatch(text)
	if match == nil {
		return nil
	}
	count, _ := strconv.ParseFloat(match[1], 64)
	return fmt.Errorf(`%q could mean minutes or months; write "%sm" for minutes, or "%gd" for months of 30 days`, text, match[1], count*30)
}

var capitalM = regexp.MustCompile(`([\d.]+)\s*M(?:$|[^sS])`)

// splitNumber finds digits that dropping the spaces would join.
var splitNumber = regexp.MustCompile(`\d\s+\d`)

// UnmarshalText is [ParseDuration].
func (d *Duration) UnmarshalText(text []byte) error {
	span, err := ParseDuration(string(text))
	*d = Duration(span)
	return err
}

// String leaves out trailing units that are zero.
func (d Duration) String() string {
	span := time.Duration(d)
	if span > 0 && span%day == 0 {
		return strconv.FormatInt(int64(span/day), 10) + "d"
	}
	text := span.String()
	if span != 0 && span%time.Minute == 0 {
		text = strings.TrimSuffix(text, "0s")
	}
	if span != 0 && span%time.Hour == 0 {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}
