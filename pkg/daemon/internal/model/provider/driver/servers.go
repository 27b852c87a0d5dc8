package driver

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/internal/config"
)

// shortestSecret keeps a value such as "1" or "true" from being hidden wherever it occurs.
const shortestSecret = 6

// ServerEntry returns an MCP server as both CLIs take it, but for their names of its headers. Its own options win over defaults.
func ServerEntry(server config.MCPServer, headers string, defaults map[string]any) map[string]any {
	entry := maps.Clone(defaults)
	maps.Copy(entry, server.Options)
	if server.URL != "" {
		entry["url"], entry[headers] = server.URL, orEmpty(server.Headers)
	} else {
		entry["command"], entry["args"], entry["env"] = server.Command, append([]string{}, server.Args...), orEmpty(server.Env)
	}
	return entry
}

func orEmpty(values config.Values) config.Values {
	if values == nil {
		return config.Values{}
	}
	return values
}

// ServerFailed reports an MCP server that did not start. The CLI's reason may quote the server, and so its secrets.
func (t Task) ServerFailed(step *Step, name, reason string) {
	server := t.MCPServers[name]
	_, query, _ := strings.Cut(server.URL, "?")
	secrets := []string{query}
	for _, value := range server.Values() {
		secrets = append(append(secrets, value.Text), strings.Fields(value.Text)...)
	}
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	for _, secret := range secrets {
		if len(secret) >= shortestSecret {
			reason = strings.ReplaceAll(reason, secret, "[hidden]")
		}
	}
	if server.Command != "" {
		name += " (" + server.Command + ")"
	}
	step.Noticef("the MCP server %s did not start: %s", name, reason)
}
