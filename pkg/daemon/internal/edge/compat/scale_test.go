package compat_test

import (
	"net/http"
	"runtime"
	"strings"
	"testing"
)

// Bytes allocated are the same on every machine, unlike time.
func TestReadingGrowsLinearly(t *testing.T) {
	for path, list := range map[string]string{chatPath: "messages", responsesPath: "input", messagesPath: "messages"} {
		for name, history := range map[string]func(scale int) string{
			"prompt": func(scale int) string {
				return `{"role":"user","content":"` + strings.Repeat("word ", 20_000*scale) + `"}`
			},
			"history": func(scale int) string {
				return strings.Repeat(`{"role":"user","content":"Why?"},{"role":"assistant","content":"So."},`, 499*scale) + `{"role":"user","content":"Hm."}`
			},
		} {
			allocated := func(scale int) uint64 {
				gateway, _ := newGateway()
				body := `{"model":"bridge/codex","` + list + `":[` + history(scale) + `]}`
				var before, after runtime.MemStats
				runtime.ReadMemStats(&before)
				if reply := post(gateway, path, body); reply.Code != http.StatusOK {
					t.Fatalf("got %d %s", reply.Code, reply.Body)
				}
				runtime.ReadMemStats(&after)
				return after.TotalAlloc - before.TotalAlloc
			}
			if small, large := allocated(1), allocated(10); large > 15*small {
				t.Errorf("%s: ten times the %s allocates %d bytes, against %d", path, name, large, small)
			}
		}
	}
}
