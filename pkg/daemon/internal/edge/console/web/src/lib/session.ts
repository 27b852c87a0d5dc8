import type { Schemas } from "./api";

export const scopes = {
  infer: "Completions. All that an application needs.",
  "jobs:read": "Read jobs and their audit",
  "jobs:submit": "Start agent work: a shell on your account",
  "jobs:control": "Pause, cancel and clean jobs",
  "jobs:approve": "Approve what any job's agent asks to do",
  "workflows:read": "Read workflows and templates",
  "workflows:run": "Start and steer workflows",
  "agents:read": "See terminal agents",
  "agents:execute": "Launch terminal agents",
  "agents:stop": "Stop terminal agents",
  "bus:read": "Read messages",
  "bus:send": "Send messages, and manage runs",
  "terminals:execute": "Type in a terminal",
  metrics: "Metrics and the status",
  watch: "Read everyone's work, and act on none",
  owner: "Everything, on everyone's work",
};

export type Scope = keyof typeof scopes;

// Storage belongs to one origin, port included, which a cookie does not.
const key = "firefly.session";

/** The viewer's token, unless they are signed out. */
export function session(): Schemas["Token"] | undefined {
  const token = JSON.parse(localStorage.getItem(key) ?? "null");
  return Date.parse(token?.expires_at) > Date.now() ? token : undefined;
}

/** Reports whether the viewer holds any of the scopes, or one that stands for it. */
export function may(...anyOf: Scope[]): boolean {
  const covers = (held: string) => (scope: Scope) =>
    held === scope || held === "owner" || (held === "watch" && scope.endsWith(":read"));
  return session()?.scopes?.some((held) => anyOf.some(covers(held))) ?? false;
}

/** Reports whether the viewer holds the scope itself. One who only watches may read by it, but not act. */
export const holds = (scope: Scope) => may("owner") || Boolean(session()?.scopes?.includes(scope));

/** Spends a link's code, and reports whether it was good. */
export async function signIn(code: string): Promise<boolean> {
  const response = await fetch("/console/sign-in", { method: "POST", body: code });
  if (response.ok) {
    // The earlier sign-in would otherwise outlive the sign-out. If it has ended already, all is well.
    if (session()) {
      await fetch("/v1/bridge/console/session", {
        method: "DELETE",
        headers: { Authorization: `Bearer ${session()?.secret}` },
      });
    }
    localStorage.setItem(key, await response.text());
  }
  return response.ok;
}

export function signOut() {
  localStorage.removeItem(key);
  location.reload();
}

/** Starts over when another tab signs in or out, since all tabs share the token. */
export function followOtherTabs() {
  addEventListener("storage", (event) => event.key === key && location.reload());
}
