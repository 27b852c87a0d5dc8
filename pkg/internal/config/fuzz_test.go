package config

import (
	"strings"
	"testing"
)

func FuzzConfigIsReadOrRefusedWithItsPlace(f *testing.F) {
	f.Add("\ufefflisten = [\"127.0.0.1:1\"]\r\nretention = \"30d\"\r\n[aliases]\r\n\"gpt-4o\" = \"bridge/codex\"\r\n")
	f.Add("[profiles.\"é\"]\nprovider = 'claude'\nmemory_max = \"1GiB\"\nenv = {A = \"b\"}\nagents.x.prompt = \"\"\"p\"\"\"\n[limits]\nmessages = 1_0\n")
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := parse("config.toml", []byte(text)); err != nil && !strings.HasPrefix(err.Error(), "config.toml") {
			t.Errorf("the refusal is %q", err)
		}
	})
}
