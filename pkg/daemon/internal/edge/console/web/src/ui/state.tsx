import { words } from "../lib/format";

/** Work under way is busy, and what waits for a person is held. Any other state is grey. */
const statesByTone = {
  good: ["succeeded", "ready", "connected", "read", "included", "open", "active", "passed", "landed", "merged", "kept"],
  busy: [
    "running",
    "working",
    "launching",
    "starting",
    "connecting",
    "upgrading",
    "on_node",
    "submitted",
    "testing",
    "repairing",
  ],
  held: [
    "paused",
    "unmerged",
    "signed_out",
    "dropped",
    "unread",
    "awaiting_approval",
    "needs-input",
    "uncertain",
    "unknown",
    "suspended",
    "denied",
    "interrupted",
    "last_seen_running",
  ],
  bad: ["failed", "timed_out", "disconnected", "not_ready", "crashed", "node_lost", "not_run"],
};

export const toneOf = (state: string) =>
  Object.entries(statesByTone).find(([, states]) => states.includes(state))?.[0] ?? "plain";

export const State = ({ of }: { of: string }) => <span class={`state ${toneOf(of)}`}>{words(of)}</span>;

/** Work on a lost node may have ended since it was last seen. */
export const stateNow = (work: { state: string; last_seen?: string }) =>
  work.last_seen ? `last_seen_${work.state}` : work.state;
