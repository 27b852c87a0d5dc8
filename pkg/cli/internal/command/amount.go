package command

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/render"
)

// Tokens is a flag's number of tokens, such as 500k or 2M.
type Tokens int64

var amountForm = regexp.MustCompile(`^(\d+(?:\.\d+)?|\d{1,3}(?:[,_]\d{3})+) ?([kmb]?)$`)

func parseAmount(text string) (int64, error) {
	match := amountForm.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
	// Some write 1.500 for fifteen hundred, and 1,500M for one and a half million.
	if match == nil || match[2] == "" && strings.Contains(match[1], ".") || match[2] != "" && strings.Contains(match[1], ",") {
		return 0, fmt.Errorf("%q is not an amount; write one such as 60, 500k or 1.5M", text)
	}
	number, _ := strconv.ParseFloat(strings.NewReplacer(",", "", "_", "").Replace(match[1]), 64) // the pattern has checked it
	amount := math.Round(number * map[string]float64{"": 1, "k": 1e3, "m": 1e6, "b": 1e9}[match[2]])
	if amount < 1 || amount > 1e15 {
		return 0, fmt.Errorf("%q is out of range; give an amount of at least 1", text)
	}
	return int64(amount), nil
}

// Set implements [pflag.Value].
func (t *Tokens) Set(text string) error {
	amount, err := parseAmount(text)
	*t = Tokens(amount)
	return err
}

// Type implements [pflag.Value].
func (t *Tokens) Type() string { return "tokens" }

func (t *Tokens) String() string {
	if *t == 0 {
		return ""
	}
	return render.Amount(int64(*t))
}

// AllowanceFlag adds a flag that takes an amount for each period, such as 2M/day, or "none".
func AllowanceFlag(cmd *cobra.Command, value **api.Allowance, name, usage string) {
	cmd.Flags().Func(name, usage, func(text string) (err error) {
		amount, period, _ := strings.Cut(strings.Replace(strings.ToLower(text), " per ", "/", 1), "/")
		if *value = (&api.Allowance{}); strings.TrimSpace(amount) == "none" {
			return nil
		}
		period = strings.TrimSpace(period)
		for _, known := range []api.Period{api.PerSecond, api.PerMinute, api.PerHour, api.PerDay, api.PerWeek} {
			if period != "" && period != "m" && strings.HasPrefix(string(known)+"s", period) { // an m might be a month
				(*value).Per = known
			}
		}
		if (*value).Per == "" {
			return errors.New("write an amount and its period, such as 2M/day or 60/minute, or none")
		}
		(*value).Amount, err = parseAmount(amount)
		return err
	})
}
