package command

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
)

// JSONFlag adds --json.
func JSONFlag(cmd *cobra.Command, value *bool) {
	cmd.Flags().BoolVar(value, "json", false, "print JSON, as the HTTP API does")
}

// ChoiceFlag adds a flag that takes one of choices, in any letter case.
func ChoiceFlag[T ~string](cmd *cobra.Command, value *T, name string, choices []T, usage string) {
	addChoiceFlag(cmd, name, usage, &choiceValue[T]{choices: choices, initial: string(*value), keep: func(chosen T) { *value = chosen }})
}

// ChoicesFlag adds a flag that may be repeated, or given a list with commas.
func ChoicesFlag[T ~string](cmd *cobra.Command, values *[]T, name string, choices []T, usage string) {
	addChoiceFlag(cmd, name, usage, &choiceValue[T]{choices: choices, list: true, keep: func(chosen T) { *values = append(*values, chosen) }})
}

func addChoiceFlag[T ~string](cmd *cobra.Command, name, usage string, value *choiceValue[T]) {
	cmd.Flags().Var(value, name, usage)
	CompleteFlag(cmd, name, cobra.FixedCompletions(value.names(), cobra.ShellCompDirectiveNoFileComp))
}

type choiceValue[T ~string] struct {
	choices []T
	initial string
	list    bool
	keep    func(T)
}

func (v *choiceValue[T]) String() string { return v.initial }

// Type is what cobra reads to offer a flag again after it has been given.
func (v *choiceValue[T]) Type() string {
	if v.list {
		return "stringSlice"
	}
	return "string"
}

func (v *choiceValue[T]) Set(text string) error {
	words := []string{text}
	if v.list {
		words = strings.Split(text, ",")
	}
	for _, word := range words {
		chosen := T(strings.ReplaceAll(strings.ToLower(strings.TrimSpace(word)), "-", "_"))
		if !slices.Contains(v.choices, chosen) {
			return fmt.Errorf("choose from %s", strings.Join(v.names(), ", "))
		}
		v.keep(chosen)
	}
	return nil
}

func (v *choiceValue[T]) names() []string {
	names := make([]string, len(v.choices))
	for i, choice := range v.choices {
		names[i] = string(choice)
	}
	return names
}

// Duration is a flag's positive length of time, such as 90s, 1h30m, 30d or 2w.
type Duration time.Duration

var longUnits = regexp.MustCompile(`[0-9.]+[dw]`)

// Set implements [pflag.Value].
func (d *Duration) Set(text string) error {
	compact := strings.ToLower(strings.Join(strings.Fields(text), ""))
	parsed, err := time.ParseDuration(longUnits.ReplaceAllStringFunc(compact, inHours))
	if err != nil || parsed <= 0 {
		return errors.New("give a positive length of time with its unit, such as 90s, 15m, 2h or 30d")
	}
	*d = Duration(parsed)
	return nil
}

// inHours rewrites a count of days or weeks, which [time.ParseDuration] does not know.
func inHours(term string) string {
	count, err := strconv.ParseFloat(term[:len(term)-1], 64)
	if err != nil {
		return term
	}
	if strings.HasSuffix(term, "w") {
		count *= 7
	}
	return strconv.FormatFloat(count*24, 'f', -1, 64) + "h"
}

// Type implements [pflag.Value].
func (d *Duration) Type() string { return "duration" }

func (d *Duration) String() string {
	if *d == 0 {
		return ""
	}
	return time.Duration(*d).String()
}

// Seconds rounds up, since zero would mean no limit.
func (d *Duration) Seconds() int {
	return int((time.Duration(*d)-1)/time.Second) + min(int(*d), 1)
}
