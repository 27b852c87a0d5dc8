package command

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/internal/config"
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
	CompleteFlag(cmd, name, cobra.FixedCompletions(value.Choices(), cobra.ShellCompDirectiveNoFileComp))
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
	plain := func(word string) string {
		return strings.ReplaceAll(strings.ToLower(strings.TrimSpace(word)), "-", "_")
	}
	words := []string{text}
	if v.list {
		words = strings.Split(text, ",")
	}
	for _, word := range words {
		i := slices.IndexFunc(v.choices, func(choice T) bool { return plain(string(choice)) == plain(word) })
		if i < 0 {
			return fmt.Errorf("choose from %s", strings.Join(v.Choices(), ", "))
		}
		v.keep(v.choices[i])
	}
	return nil
}

// Choices returns the words that the flag takes.
func (v *choiceValue[T]) Choices() []string {
	names := make([]string, len(v.choices))
	for i, choice := range v.choices {
		names[i] = string(choice)
	}
	return names
}

// Duration is a flag's positive length of time, written as in the config file.
type Duration time.Duration

// Set implements [pflag.Value].
func (d *Duration) Set(text string) error {
	parsed, err := config.ParseDuration(text)
	if err == nil && parsed == 0 {
		return errors.New("it must be longer than zero")
	}
	*d = Duration(parsed)
	return err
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
	return int(math.Ceil(time.Duration(*d).Seconds()))
}
