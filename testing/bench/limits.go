package main

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/jedib0t/go-pretty/v6/table"
	"golang.org/x/sys/unix"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/suite"
)

const (
	bodyLimit = 32 * mib
	memoryCap = 512 * mib
)

// excess is a request past a default limit, whose key the refusal must name.
type excess struct {
	name, key, path string
	body            func() string
}

func (r *rig) excesses() []excess {
	const message, function = `{"role":"user","content":"x"}`, `{"type":"function","name":"f","function":{"name":"f"},"input_schema":{}}`
	list := func(item string, n int) string { return "[" + strings.Repeat(item+",", n-1) + item + "]" }
	fill := func(item string) string { return list(item, (bodyLimit-1000)/(len(item)+1)) }
	all := []excess{
		{"a job's body", "request_body", "/v1/bridge/jobs", func() string { return `{"prompt":"` + strings.Repeat("x", bodyLimit) + `"}` }},
	}
	for _, format := range []struct{ path, list string }{{suite.ChatPath, "messages"}, {"/v1/responses", "input"}, {"/v1/messages", "messages"}} {
		add := func(name, key string, messages, more func() string) {
			all = append(all, excess{name, key, format.path, func() string {
				return fmt.Sprintf(`{"model":%q,"max_tokens":9,%q:%s%s}`, r.firefly.model, format.list, messages(), more())
			}})
		}
		one, none := func() string { return list(message, 1) }, func() string { return "" }
		functions := func(n int) string {
			var b strings.Builder
			for i := range n {
				b.WriteString("," + strings.ReplaceAll(function, `"f"`, fmt.Sprintf(`"f%d"`, i)))
			}
			declared := b.String()[1:]
			if format.path == "/v1/messages" {
				declared = strings.ReplaceAll(declared, `"type":"function",`, "")
			}
			return `,"tools":[` + declared + "]"
		}
		add("a body over 32 MiB", "request_body", one, func() string { return `,"user":"` + strings.Repeat("x", bodyLimit) + `"` })
		add("129 levels", "json_depth", one, func() string { return `,"metadata":` + strings.Repeat("[", 128) + strings.Repeat("]", 128) })
		add("10,001 messages", "messages", func() string { return list(message, 10_001) }, none)
		add("a body full of messages", "request_body", func() string { return fill(message) }, none)
		add("513 functions", "functions", one, func() string { return functions(513) })
		add("a body full of functions", "request_body", one, func() string { return functions(bodyLimit / (len(function) + 14)) })
	}
	return all
}

// limits sends each excess to a daemon that cannot get more than memoryCap.
func (r *rig) limits(ctx context.Context) error {
	daemon, err := r.daemon()
	if err != nil {
		return err
	}
	if err := unix.Prlimit(daemon.PID, unix.RLIMIT_DATA, &unix.Rlimit{Cur: memoryCap, Max: memoryCap}, nil); err != nil {
		return err
	}
	owner, err := r.suite.Client.CreateToken(ctx, api.CreateToken{Name: "bench", Scopes: []api.Scope{api.ScopeOwner}})
	if err != nil {
		return err
	}
	var rows []table.Row
	var slowest time.Duration
	for _, e := range r.excesses() {
		body := e.body()
		began := time.Now()
		refusal, err := r.suite.Fetch(ctx, http.MethodPost, e.path, owner.Secret, body)
		took := time.Since(began)
		if err != nil {
			return fmt.Errorf("%s to %s: %w", e.name, e.path, err)
		}
		if refusal.Status != http.StatusRequestEntityTooLarge || !strings.Contains(refusal.Body, "limits."+e.key) {
			return fmt.Errorf("%s to %s: got %d %.300s", e.name, e.path, refusal.Status, refusal.Body)
		}
		rows, slowest = append(rows, table.Row{e.path, e.name, showMillis(took)}), max(slowest, took)
	}
	peak, err := peakMemory(daemon)
	if err != nil {
		return err
	}
	printTable(table.Row{"route", "input", "refused in"}, rows)
	r.atMost("the slowest refusal", "%.0f ms", millis(slowest), 1000)
	r.atMost("the daemon's peak", "%.0f MiB", float64(peak)/mib, memoryCap/mib)
	return nil
}
