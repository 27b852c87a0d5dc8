package template

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
)

// step is a step as people write it.
type step struct {
	ID        string          `key:"id"`
	Profile   string          `key:"profile"`
	Execution string          `key:"execution"`
	Approve   bool            `key:"approve"`
	Prompt    string          `key:"prompt"`
	Run       api.Command     `key:"run"`
	Stdin     string          `key:"stdin"`
	Timeout   config.Duration `key:"timeout"`
	Model     string          `key:"model"`
	Effort    string          `key:"effort"`
	Check     check           `key:"check"`
	Repairs   int             `key:"repairs"`
	Protect   []string        `key:"protect"`

	Needs    []string   `key:"needs"`
	When     conditions `key:"when"`
	Choices  []string   `key:"choices"`
	Each     list       `key:"each"`
	Fork     string     `key:"fork"`
	Pick     string     `key:"pick"`
	Repeat   repeat     `key:"repeat"`
	Optional bool       `key:"optional"`
}

type repeat struct {
	From  string `key:"from"`
	Until string `key:"until"`
	Max   int    `key:"max"`
}

// check is a command, or true for the run's own check.
type check struct {
	command api.Command
	ofRun   bool
}

func (c *check) UnmarshalJSON(data []byte) error {
	if c.ofRun = string(data) == "true"; c.ofRun {
		return nil
	}
	return c.command.UnmarshalJSON(data)
}

// list is the items themselves, or the name of the text that has one on each line.
type list struct {
	items []string
	of    string
}

func (l *list) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &l.of) == nil {
		return nil
	}
	var items []scalar
	if json.Unmarshal(data, &items) != nil {
		return errors.New(`write a list, such as ["a", "b"], or "steps.ID" or "input.KEY" for the lines of that text`)
	}
	l.items = make([]string, len(items))
	for i, item := range items {
		l.items[i] = string(item)
	}
	return nil
}

// scalar is text. A whole number, true and false stand for themselves.
type scalar string

func (s *scalar) UnmarshalJSON(data []byte) error {
	if *s = scalar(data); json.Unmarshal(data, new(int64)) == nil && *s != "null" || *s == "true" || *s == "false" {
		return nil
	}
	if *s = ""; string(data) == "null" {
		return errors.New("it is null")
	}
	return json.Unmarshal(data, (*string)(s))
}

// conditions reads `{ steps.a = "x" }`, which TOML takes for a table within a table, as it does `{ "steps.a" = "x" }`.
type conditions map[string]string

func (c *conditions) UnmarshalJSON(data []byte) error {
	malformed := errors.New(`write a table of texts, such as { "steps.triage" = "bug" }`)
	var table map[string]json.RawMessage
	if json.Unmarshal(data, &table) != nil {
		return malformed
	}
	*c = conditions{}
	for key, written := range table {
		var value scalar
		var inner map[string]scalar
		found := map[string]scalar{}
		switch {
		case json.Unmarshal(written, &value) == nil:
			found[key] = value
		case json.Unmarshal(written, &inner) == nil:
			for name, value := range inner {
				found[key+"."+name] = value
			}
		default:
			return malformed
		}
		for key, value := range found {
			if _, twice := (*c)[Name(key)]; twice {
				return fmt.Errorf("%s has two conditions; keep one", key)
			}
			(*c)[Name(key)] = Name(string(value))
		}
	}
	return nil
}
