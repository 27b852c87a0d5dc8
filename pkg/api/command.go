package api

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
)

// Command is a program to run. In JSON it is a string for `sh -c`, or a list of arguments.
// Nothing is ever substituted into it. The zero value is no command.
type Command struct {
	// words ends each argument with a NUL, which none can hold, so that commands can be compared.
	words string
}

// Program returns the command with these arguments, the first being the program.
func Program(args ...string) Command {
	var words strings.Builder
	for _, arg := range args {
		words.WriteString(arg + "\x00")
	}
	return Command{words.String()}
}

// Shell returns the command that runs a script with `sh -c`.
func Shell(script string) Command { return Program("sh", "-c", script) }

// IsZero reports whether there is no command.
func (c Command) IsZero() bool { return c.words == "" }

// Equal lets a library that compares values, and cannot see private fields, compare what holds a command.
func (c Command) Equal(other Command) bool { return c == other }

// Args returns the program and its arguments.
func (c Command) Args() []string {
	args := strings.Split(c.words, "\x00")
	return args[:len(args)-1]
}

func (c Command) script() (string, bool) {
	args := c.Args()
	if len(args) == 3 && c == Shell(args[2]) {
		return args[2], true
	}
	return "", false
}

// String is for people to read. It does not quote the arguments.
func (c Command) String() string {
	if script, ok := c.script(); ok {
		return script
	}
	return strings.Join(c.Args(), " ")
}

// MarshalJSON writes a script as a string, and any other command as a list.
func (c Command) MarshalJSON() ([]byte, error) {
	if script, ok := c.script(); ok {
		return json.Marshal(script)
	}
	return json.Marshal(c.Args())
}

// UnmarshalJSON refuses a blank command, which would pass every time.
func (c *Command) UnmarshalJSON(data []byte) error {
	var script string
	var args []string
	switch {
	case string(data) == "null":
		return nil
	case json.Unmarshal(data, &script) == nil:
		*c, args = Shell(script), []string{script}
	case json.Unmarshal(data, &args) == nil:
		*c = Program(args...)
	default:
		return errors.New(`a command is text, such as "make test", or a list, such as ["make", "test"]`)
	}
	if len(args) == 0 || strings.TrimSpace(args[0]) == "" {
		return errors.New("the command is empty; give one, or leave it out")
	}
	if slices.ContainsFunc(args, func(arg string) bool { return strings.Contains(arg, "\x00") }) {
		return errors.New("the command holds a NUL character; remove that")
	}
	return nil
}
