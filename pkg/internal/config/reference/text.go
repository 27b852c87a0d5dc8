package reference

import "github.com/firefly-bridge/firefly/pkg/internal/config"

const introduction = "Firefly needs no configuration. To change a default, write TOML to `$XDG_CONFIG_HOME/firefly/config.toml`, which " +
	"is usually `~/.config/firefly/config.toml`. Then run `firefly reload`: running work continues. If the file has " +
	"a mistake, the command names the line and key, and the old configuration stays in use."

const forms = "A size is a number of bytes, or text such as `\"512MiB\"`; `K`, `M` and `G` alone are binary, and `kB`, `MB` and " +
	"`GB` decimal. A duration is text such as `\"90s\"`, `\"2h30m\"` or `\"30d\"`. A path is absolute or starts with `~/`. " +
	"A name with a dot or an accent goes in quotes, as in `[profiles.\"révision\"]`."

const example = `default_profile = "codex"

[profiles.codex]
concurrency = 8
fallback = "claude"
setup = ["npm", "ci"]
network = true
writable = ["~/.npm"]

[profiles.quick]
provider = "claude"
model = "haiku"
tools = ["Read", "Edit", "Write", "Bash"]
memory_max = "2GiB"

[aliases]
"gpt-4o" = "bridge/quick"

[limits]
agent_timeout = "6h"
`

func tables() []table {
	return []table{service(), profiles(), agentJobs(), codexJobs(), claudeJobs(), acpJobs(), mcpServers(), subagents(), nodes(), receivers(), limits()}
}

func service() table {
	return table{
		title:    "Service",
		about:    "These keys go at the top of the file.",
		defaults: config.Default(),
		entries: []entry{
			{"listen", "The TCP addresses of the HTTP API, each a host and a port. Under systemd, a change needs `firefly reload`, " +
				"not a restart. `firefly serve` reads this key only when it starts."},
			{"allowed_hosts", "Names that a request's `Host` header may carry besides the loopback ones, such as `host.docker.internal`."},
			{"allowed_origins", "Web origins that may call the API from a browser, such as `http://localhost:5173`. With none, no CORS header is " +
				"sent."},
			{"default_profile", "The profile to use when a request names none. Without this key, Firefly picks a CLI that is signed in, and prefers Codex."},
			{"substitute_models", "Use the nearest model when your account lacks the requested one. With `false`, the request gets a 404."},
			{"embeddings_url", "An OpenAI-compatible server to which `/v1/embeddings` is passed on, such as `http://127.0.0.1:11434/v1` for Ollama."},
			{"retention", "How long an ended job keeps its prompts, answers and tool output, as with `firefly prune`. Without this key, they are kept forever. A value with `M` prunes nothing, because it could mean minutes or months."},
			{"aliases", "Aliases, for tools whose model name is fixed. Set each name to `bridge/PROFILE` or `bridge/PROFILE/MODEL`. In a name, `*` stands for any text."},
			{"profiles", "One table for each profile, described below."},
			{"nodes", "One table for each node that has settings, described below."},
			{"notify", "One `[[notify]]` table for each receiver of notifications, described below."},
			{"limits", "Limits on callers and workers, described below."},
		},
	}
}

func profiles() table {
	return table{
		title: "Profiles",
		about: "A profile is one way to run a CLI, and callers name it as the model `bridge/NAME`. Each CLI that is found is the " +
			"profile `codex` or `claude`. A table `[profiles.NAME]` adjusts one of those or adds another. A key that belongs to a different " +
			"provider is an error.",
		defaults: config.DefaultProfile(""),
		entries: []entry{
			{"provider", "`codex`, `claude`, `gemini`, `opencode` or `acp`. Required, unless the profile is named `codex`, `claude`, `gemini` or `opencode`."},
			{"enabled", "Whether the profile is served."},
			{"executable", "The CLI's path, or a name to search for. Without it, `PATH` and the usual install folders are searched."},
			{"model", "The model to use when a request names none. Without this key, the CLI chooses."},
			{"concurrency", "How many completions run at once, and how many jobs on each node that has no `slots`. The two are counted separately."},
			{"mode", "`native` passes the history and functions in the model's own format, through CLI features that are marked experimental. " +
				"`envelope` uses documented features only."},
			{"stream", "`live` sends text as it comes. `buffered` holds the whole answer until it is validated. `eager` is `live`, and also sends JSON output before it is validated."},
			{"max_tokens", "`enforce` cuts an answer at the request's `max_tokens` under `bridge/` names and exact aliases too. Under other model names it is always cut."},
			{"record", "`full` stores each inference request and answer. `metadata` stores only its times, state and usage, and so refuses " +
				"background inference."},
			{"fallback", "A profile of another provider, which serves this profile's completions while its quota is used up."},
			{"job_fallback", "Profiles of other providers. While this profile's quota is used up, its jobs move to the first of these that is available."},
			{"reserve", "The share of each usage window that queued work leaves unused, such as `\"20%\"`."},
			{"allow_api_billing", "Pass API keys in the service's environment on to the CLI, and accept a sign-in that is not a subscription."},
			{"allow_overage", "Keep working on paid extra usage instead of pausing."},
			{"memory_max", "The memory limit of one worker with its child processes. This and the next two keys need cgroups."},
			{"cpu_quota", "The processor time of one worker, where `100%` is one core."},
			{"tasks_max", "The processes and threads of one worker."},
		},
	}
}

func agentJobs() table {
	return table{
		title:    "Agent jobs",
		about:    "These keys of a profile apply to agent jobs, and never to inference.",
		defaults: config.DefaultProfile(""),
		entries: []entry{
			{"env", "Variables for the agent and its commands."},
			{"setup", "A command and its arguments, run first in a new worktree, with no shell."},
			{"nodes", "The nodes on which a job that names none runs, the least loaded first. With none, `local`."},
			{"workspace_roots", "The only directory trees in which a job may work. With none, any."},
			{"shared_workspace", "Let several jobs run in one directory at once."},
			{"approvals", "What happens to an action that the profile does not allow. `ask` waits for `firefly job approve`, and `deny` refuses it."},
			{"bypass", "Turn off the sandbox and every permission check. Whoever can submit a job can then do all that your account can."},
			{"network", "Let checks, and commands in the sandbox, use the network. That includes this machine's loopback."},
			{"writable", "Folders outside the workspace that checks, and commands in the sandbox, may write to."},
			{"confine_checks", "Run checks in bubblewrap. With `false`, code that the agent wrote runs with all your rights."},
			{"inherit", "Which parts of your CLI setup, and of a trusted project's, a job gets: any of `skills`, `commands`, `hooks`, `permissions` and `mcp`."},
			{"mcp_servers", "The MCP servers that the agent may use, described below."},
		},
	}
}

func codexJobs() table {
	return table{
		title:    "Codex agent jobs",
		about:    "A Codex profile has a sandbox by default.",
		defaults: config.DefaultProfile(config.Codex),
		entries: []entry{
			{"sandbox", "`workspace-write` or `read-only`."},
		},
	}
}

func claudeJobs() table {
	return table{
		title:    "Claude agent jobs",
		about:    "Only a Claude profile has `agents` and `max_turns`.",
		defaults: config.DefaultProfile(config.Claude),
		entries: []entry{
			{"sandbox", "`workspace-write` gives the agent `Bash`, in a sandbox. It needs bubblewrap and socat."},
			{"tools", "The tools that are offered, and allowed without asking. Without `sandbox`, `Bash` here runs commands with all your rights."},
			{"agents", "Subagents that the agent may delegate to, described below."},
			{"max_turns", "The most model calls for one message. Without it, there is no bound."},
		},
	}
}

func acpJobs() table {
	return table{
		title:    "Gemini CLI, OpenCode and other ACP agents",
		about:    "These profiles run only agent jobs, and have no `sandbox` and no `inherit`.",
		defaults: config.DefaultProfile(config.ACP),
		entries: []entry{
			{"tools", "What the agent may do without asking, beside reading the workspace: any of `edit`, `execute` (commands), `fetch` (web pages) and `other`."},
			{"command", "For the provider `acp`: the program that speaks the protocol, and its arguments."},
		},
	}
}

func mcpServers() table {
	return table{
		title: "MCP servers",
		about: "A table `[profiles.NAME.mcp_servers.SERVER]` has either `command` or `url`. " +
			"A value in `env` or `headers` may be `{ from_env = \"VAR\" }`, which takes it from your environment, with an optional `prefix` such as `\"Bearer \"`.",
		defaults: config.MCPServer{},
		entries: []entry{
			{"command", "The program of a server that speaks on its standard input and output."},
			{"args", "That program's arguments."},
			{"env", "Variables for that program."},
			{"url", "The address of a Streamable HTTP server."},
			{"headers", "HTTP headers to send to that address."},
		},
	}
}

func receivers() table {
	return table{
		title:    "Notifications",
		about:    "A table `[[notify]]` has one of `command`, `url` and `desktop`.",
		defaults: config.Receiver{},
		entries: []entry{
			{"command", "A program and its arguments. It gets each notification as JSON on its standard input."},
			{"url", "The address of a webhook. Requests are signed as Standard Webhooks says."},
			{"desktop", "Whether to show notifications on the desktop."},
			{"secret", "The webhook's signing key: `whsec_` and then base64. Without it, Firefly makes one, and `firefly notify test` names its file."},
			{"events", "The types of notification to send, such as `job.failed` or `workflow.*`. Without it, all."},
			{"content", "Whether a notification includes the prompt, the answer, and the text of an error or a request."},
		},
	}
}

func nodes() table {
	return table{
		title:    "Nodes",
		about:    "A table `[nodes.NAME]` has the settings of one node. This machine's is `[nodes.local]`.",
		defaults: config.Node{},
		entries: []entry{
			{"slots", "How many agent jobs and command steps run on the node at once, of all profiles together. Without it, each profile runs up to its `concurrency` there."},
		},
	}
}

func subagents() table {
	return table{
		title:    "Subagents",
		about:    "A table `[profiles.NAME.agents.AGENT]` defines a subagent of a Claude profile.",
		defaults: config.Subagent{},
		entries: []entry{
			{"description", "When to delegate to it. Required."},
			{"prompt", "Its system prompt. Required."},
			{"tools", "Its tools. Without them, it has the profile's."},
			{"model", "Its model. Without one, it has the job's."},
		},
	}
}

func limits() table {
	return table{
		title: "Limits",
		about: "These keys are in the table `[limits]`. A request that exceeds a limit is refused with the key's name. Work that " +
			"was already accepted is never dropped. In key names, a spool is an interactive agent's mailbox.",
		defaults: config.Default().Limits,
		entries: []entry{
			{"request_body", "The body of one request. It also limits the number of JSON values: one for each 64 bytes of this limit in a " +
				"model request or an import, and one for each 4 KiB in any other. Lowering the limit does not lower those numbers."},
			{"json_depth", "The nesting of a request's JSON."},
			{"messages", "The messages in one request."},
			{"functions", "The functions in one request."},
			{"attempt_output", "All that a worker prints in one attempt."},
			{"worker_line", "One line from a worker."},
			{"inference_timeout", "The deadline of an inference request."},
			{"agent_timeout", "The time that one turn of an agent job may spend running, unless the job sets its own."},
			{"check_timeout", "The time that one run of a check may take, with any setup before it."},
			{"approval_timeout", "The time that an agent waits for an approval. After that its job is paused."},
			{"agent_silence", "The time that an ACP agent may say nothing, while it runs no command and waits for no person. After that its job is paused."},
			{"queued_jobs", "Jobs that wait in the queue."},
			{"retained_events", "Events kept for clients that reconnect."},
			{"auto_resumes", "How often a job resumes by itself after a quota pause. It may be 0."},
			{"workflow_steps", "The steps of a workflow template."},
			{"workflow_items", "The items that one step of a workflow may run for."},
			{"schedules", "The schedules that are active or paused."},
			{"command_concurrency", "The command steps of one profile that run at once."},
			{"bus_message", "The text of a bus message."},
			{"bus_backlog", "Messages that wait on the controller for one recipient."},
			{"direct_per_hour", "How often in an hour other agents may wake one agent. Further direct messages only reach its inbox. It applies from the agent's next launch."},
			{"inbox_messages", "Unread messages in an agent's inbox. Further ones wait on the controller."},
			{"outbox_messages", "Messages in an agent's outbox that have not yet reached the controller."},
			{"spool_files", "Files in an agent's mailbox, not counting read and sent messages."},
			{"spool_file", "One file in a mailbox."},
			{"spool_size", "All the files in a mailbox, not counting read and sent messages."},
			{"node_spools", "Mailboxes on one node. Archiving a bus run frees its agents' mailboxes."},
			{"node_archives", "Archived mailboxes on one node."},
			{"agent_profiles", "Registered agent profiles."},
			{"retained_agents", "Interactive agents that are listed, including ended ones. Archiving a bus run removes its agents from this count."},
			{"active_terminals", "Interactive agents that are running, or may be running."},
			{"node_terminals", "Interactive agents that are running on one node."},
		},
	}
}
