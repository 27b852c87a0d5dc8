package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"regexp"
	"slices"
)

// MCPServer is a server that agent jobs may use: a command, or a URL. Its JSON form is stored with a running job.
type MCPServer struct {
	Command string   `toml:"command"`
	Args    []string `toml:"args"`
	Env     Values   `toml:"env"`
	URL     string   `toml:"url"`
	Headers Values   `toml:"headers"`

	// Options are the further keys of an inherited server, as its CLI names them.
	Options map[string]any `json:",omitempty"`
}

// Values returns those of the server's variables and headers.
func (s MCPServer) Values() []Value {
	return slices.AppendSeq(slices.Collect(maps.Values(s.Env)), maps.Values(s.Headers))
}

// Values are a server's variables or headers, by name.
type Values map[string]Value

// Value is Text, followed by the value of the variable FromEnv if that is named. It is written
// as plain text, or as { from_env = "VAR", prefix = "Text" }.
type Value struct {
	Text    string `json:"prefix,omitempty"`
	FromEnv string `json:"from_env"`
}

// valueTable is a [Value] without its methods.
type valueTable Value

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// MarshalJSON writes plain text as a string, which is also how a CLI takes it.
func (v Value) MarshalJSON() ([]byte, error) {
	if v.FromEnv == "" {
		return json.Marshal(v.Text)
	}
	return json.Marshal(valueTable(v))
}

// UnmarshalJSON reads either form. Its errors quote nothing, since that may be a secret.
func (v *Value) UnmarshalJSON(data []byte) error {
	if *v = (Value{}); json.Unmarshal(data, &v.Text) == nil {
		return nil
	}
	table := json.NewDecoder(bytes.NewReader(data))
	table.DisallowUnknownFields()
	if table.Decode((*valueTable)(v)) != nil {
		return errors.New(`expected text in quotes, or a table such as { from_env = "TOKEN" } or { from_env = "TOKEN", prefix = "Bearer " }`)
	}
	if !variableName.MatchString(v.FromEnv) {
		return errors.New(`from_env takes the name of a variable, with no "$", as in { from_env = "TOKEN" }`)
	}
	return nil
}
