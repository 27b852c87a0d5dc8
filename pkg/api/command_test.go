package api_test

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
)

func TestCommandKeepsItsForm(t *testing.T) {
	for text, args := range map[string][]string{
		`"make $X"`:           {"sh", "-c", "make $X"},
		`["echo","a b",""]`:   {"echo", "a b", ""},
		`["sh","-c","a","b"]`: {"sh", "-c", "a", "b"},
	} {
		var command api.Command
		if err := json.Unmarshal([]byte(text), &command); err != nil || !slices.Equal(command.Args(), args) {
			t.Errorf("%s reads as %q, with the error %v", text, command.Args(), err)
		}
		if again, _ := json.Marshal(command); string(again) != text {
			t.Errorf("%s is written as %s", text, again)
		}
	}
}

func TestCommandThatWouldAlwaysPassIsRefused(t *testing.T) {
	for _, text := range []string{`""`, `" \n"`, `[]`, `[""]`, `"a\u0000b"`, `true`, `[1]`} {
		if json.Unmarshal([]byte(text), new(api.Command)) == nil {
			t.Errorf("%s is accepted", text)
		}
	}
}
