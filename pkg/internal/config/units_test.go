package config_test

import (
	"encoding"
	"fmt"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/internal/config"
)

type unit interface {
	encoding.TextUnmarshaler
	fmt.Stringer
}

func TestUnitsReadAndPrint(t *testing.T) {
	const refused = ""
	for value, forms := range map[unit]map[string]string{
		new(config.Size): {
			"0": "0B", "1024": "1KiB", "32MiB": "32MiB", "2 g": "2GiB", "1.5GiB": "1536MiB", "1MB": "1000000B", "7B": "7B",
			"": refused, "-1": refused, "1,5G": refused, "MiB": refused, "99999999999T": refused,
		},
		new(config.Percent): {"150": "150%", "50 %": "50%", "-5": refused, "1.5": refused},
		new(config.Duration): {
			"90s": "1m30s", "10m": "10m", "2H": "2h", "2h 30m": "2h30m", "30d": "30d", "1.5d": "36h", "1d12h": "36h", "0": "0s",
			"": refused, "60": refused, "-1h": refused, "d": refused, "1h2d": refused, "1 30m": refused, "999999d": refused,
		},
	} {
		for text, want := range forms {
			got := refused
			if value.UnmarshalText([]byte(text)) == nil {
				got = value.String()
			}
			if got != want {
				t.Errorf("%T %q reads as %q, want %q", value, text, got, want)
			}
		}
	}
}
