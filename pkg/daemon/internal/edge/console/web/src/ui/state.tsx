import { words } from "../lib/format";

/** Work under way is busy, and what waits for a person is held. Any other state is grey. */
const statesByTone = {
  good: ["succeeded", "ready", "connected", "read", "included", "open", "active"],
  busy: ["running", "working", "launching", "starting", "connecting", "upgrading", "on_node", "submitted"],
  held: [
    "paused",
    "unread",
    "awaiting_approval",
    "needs-input",
    "uncertain",
    "unknown",
    "suspended",
    "denied",
    "interrupted",
  ],
  bad: ["failed", "timed_out", "disconnected", "not_ready", "crashed"],
};

export const toneOf = (state: string) =>
  Object.entries(statesByTone).find(([, states]) => states.includes(state))?.[0] ?? "plain";

export const State = ({ of }: { of: string }) => <span class={`state ${toneOf(of)}`}>{words(of)}</span>;
