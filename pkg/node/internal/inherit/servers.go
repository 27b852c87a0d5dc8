package inherit

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/node/internal/userenv"
)

var (
	// mention matches ${NAME} and ${NAME:-default}.
	mention = regexp.MustCompile(`\$\{(\w+)(:-[^}]*)?\}`)
	// notInNames matches what a CLI replaces when it names a server's tools.
	notInNames = regexp.MustCompile(`[^A-Za-z0-9_-]`)
)

// servers returns the profile's servers and the inherited ones, less those that could not start.
func (j Job) servers(inherited settings) (ready map[string]config.MCPServer, faults []string) {
	ready = map[string]config.MCPServer{}
	add := func(name, where string, server config.MCPServer, vars *variables) {
		for _, variable := range vars.withheld {
			faults = append(faults, fmt.Sprintf("%s is withheld from the MCP server %s, as it is a sign-in or bills by use; "+
				"export the key under another name, or set profiles.%s.allow_api_billing = true", variable, name, j.CLI.Profile))
		}
		switch {
		case vars.unset != "":
			faults = append(faults, fmt.Sprintf(
				"the MCP server %s cannot start, as the variable %s is not set; export it in your shell's profile, then run `firefly reload`", name, vars.unset))
		case !j.finds(server):
			faults = append(faults, fmt.Sprintf("the MCP server %s cannot start, as its command %q was not found; install it, or correct %s", name, server.Command, where))
		default:
			ready[notInNames.ReplaceAllString(name, "_")] = server
		}
	}
	for _, name := range slices.Sorted(maps.Keys(inherited.Servers)) {
		entry, vars := inherited.Servers[name], &variables{job: j}
		if _, replaced := j.Servers[name]; replaced || entry == nil || isOff(entry) || slices.Contains(inherited.Disabled, name) {
			continue
		}
		if server := j.Layout.server(entry, vars); !isFirefly(server) {
			server.Options = entry
			add(name, "the server in "+j.CLI.Provider.Title()+"'s own settings", server, vars)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(j.Servers)) {
		server, vars := j.Servers[name], &variables{job: j}
		server.Env, server.Headers = vars.fill(server.Env), vars.fill(server.Headers)
		add(name, fmt.Sprintf("profiles.%s.mcp_servers.%s.command", j.CLI.Profile, name), server, vars)
	}
	return ready, faults
}

// isFirefly reports whether a server is Firefly's own, through which an agent could submit work under any profile.
func isFirefly(server config.MCPServer) bool {
	return filepath.Base(server.Command) == api.ServiceName ||
		slices.ContainsFunc(server.Values(), func(value config.Value) bool { return strings.Contains(value.Text, nodeproto.TokenPrefix) })
}

// finds reports whether a server's command exists, as far as that can be known.
func (j Job) finds(server config.MCPServer) bool {
	switch command, path := server.Command, j.Path; {
	case filepath.IsAbs(command):
		return userenv.IsProgram(command)
	case command == "" || strings.Contains(command, "/"):
		return true
	default:
		if own, set := server.Env["PATH"]; set {
			path = filepath.SplitList(own.Text)
		}
		_, found := path.Find(command)
		return found
	}
}

// variables reads the user's environment for one server, and notes what it could not give.
type variables struct {
	job      Job
	unset    string
	withheld []string
}

func (v *variables) get(name string, required bool) string {
	value := v.job.Env.Get(name)
	for _, provider := range config.Providers() {
		cli := provider.Describe()
		if value != "" && !v.job.CLI.AllowAPIBilling && (name == cli.LoginVariable || userenv.Matches(name, cli.BillingSwitches)) {
			v.withheld = append(v.withheld, name)
			return ""
		}
	}
	if value == "" && required {
		v.unset = cmp.Or(v.unset, name)
	}
	return value
}

func (v *variables) fill(values config.Values) config.Values {
	filled := config.Values{}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if value := values[name]; value.FromEnv == "" {
			filled[name] = value
		} else if secret := v.get(value.FromEnv, true); secret != "" {
			filled[name] = config.Value{Text: value.Text + secret}
		}
	}
	return filled
}

// expand does as Claude Code does, which would look in the worker's environment and not in the user's.
func (v *variables) expand(text string) string {
	return mention.ReplaceAllStringFunc(text, func(found string) string {
		match := mention.FindStringSubmatch(found)
		if match[1] == "CLAUDE_PROJECT_DIR" {
			return cmp.Or(v.job.Workspace.Dir, ".")
		}
		return cmp.Or(v.get(match[1], match[2] == ""), strings.TrimPrefix(match[2], ":-"))
	})
}

// take removes a key from an entry, so that what is left are the server's options.
func take(entry object, key string) any {
	defer delete(entry, key)
	return entry[key]
}

func takeServer(entry object, headers string, expand func(string) string) config.MCPServer {
	values := func(key string) config.Values {
		table, _ := take(entry, key).(object)
		values := config.Values{}
		for _, name := range slices.Sorted(maps.Keys(table)) {
			values[name] = config.Value{Text: expand(text(table[name]))}
		}
		return values
	}
	server := config.MCPServer{Command: expand(text(take(entry, "command"))), URL: expand(text(take(entry, "url"))), Env: values("env"), Headers: values(headers)}
	for _, arg := range texts(take(entry, "args")) {
		server.Args = append(server.Args, expand(arg))
	}
	return server
}

func claudeServer(entry object, vars *variables) config.MCPServer {
	return takeServer(entry, "headers", vars.expand)
}

// codexServer fills in the keys that name variables, which the worker's environment lacks.
func codexServer(entry object, vars *variables) config.MCPServer {
	server := takeServer(entry, "http_headers", func(text string) string { return text })
	set := func(values config.Values, name, prefix, variable string, required bool) {
		if _, given := values[name]; given {
			return
		}
		if value := vars.get(variable, required); value != "" {
			values[name] = config.Value{Text: prefix + value}
		}
	}
	passed, _ := take(entry, "env_vars").([]any)
	for _, variable := range passed {
		if table, ok := variable.(object); ok {
			variable = table["name"]
		}
		set(server.Env, text(variable), "", text(variable), false)
	}
	headers, _ := take(entry, "env_http_headers").(object)
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		set(server.Headers, name, "", text(headers[name]), false)
	}
	if variable := text(take(entry, "bearer_token_env_var")); variable != "" {
		set(server.Headers, "Authorization", "Bearer ", variable, true)
	}
	return server
}
