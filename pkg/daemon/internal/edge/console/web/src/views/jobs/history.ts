// A job's history comes from its stored records, which outlast the events that announced them.

import { get, type Schemas } from "../../lib/api";
import { words } from "../../lib/format";
import { all, growing } from "../../lib/lists";

export interface Remark {
  by: "user" | "agent" | "service";
  text: string;
  /** What a command printed. */
  output?: string;
  /** Set on a message that the agent never got. */
  dropped?: boolean;
}

/** `seq` is the place in the audit trail, which orders calls and remarks alike. */
export type Entry = { key: string; seq: number; time: string } & ({ remark: Remark } | { call: Schemas["ToolCall"] });

interface Payload {
  text?: string;
  message?: string;
  output?: string;
}

type Detail = Record<string, string | number | undefined>;

const omitted = "(not stored)";

const notice = (text: string): Remark => ({ by: "service", text });

/** How each kind of audit entry reads. The timeline shows no others. */
const remarks: Record<string, (payload: Payload, detail: Detail) => Remark> = {
  "job.message": ({ text = omitted }, { repair }) =>
    repair ? notice(`Repair ${repair}: the agent is asked to fix its work.`) : { by: "user", text },
  "job.steer": ({ text = omitted }) => ({ by: "user", text }),
  "job.drop": () => notice("The messages that were still waiting have been dropped."),
  "job.pause": () => notice("Paused."),
  "job.resume": () => notice("Resumed."),
  "job.cancel": () => notice("Canceled."),
  "job.retry": () => notice("Retried in a new session."),
  "job.hand_over": (_, { from, to }) => notice(`Handed over from ${from} to ${to}.`),
  "job.move": (_, { from, to }) => notice(`Moved from the node ${from} to ${to}.`),
  "approval.approve": () => notice("The request was approved."),
  "approval.deny": () => notice("The request was denied."),
  "check.run": ({ output, message }, { state }) => ({
    ...notice(`Check: ${words(String(state))}.`),
    output: output ?? message,
  }),
  "workspace.merge": (_, { into }) => notice(`Merged into ${into}.`),
  "workspace.clean": () => notice("Cleaned: the workspace was removed."),
  "landing.queue": (_, { into }) => notice(`Queued to land on ${into}.`),
  "landing.land": (_, { into }) => notice(`Landed on ${into}.`),
  "landing.reject": (_, { into, code }) => notice(`It did not land on ${into}: ${words(String(code))}.`),
  "agent.text": ({ text = omitted }) => ({ by: "agent", text }),
  "host.progress": ({ text = "Still working." }) => ({ by: "agent", text }),
  "agent.notice": ({ message = omitted }) => ({ by: "service", text: message }),
  "agent.compaction": () => ({ by: "service", text: "The CLI summarised its session to make room." }),
};

const kind = Object.keys(remarks);
const callsPerPage = 500;

/** Returns a reader of a job's history that asks only for what may have changed since its last call. */
export function historyOf(id: string): () => Promise<Entry[]> {
  const readCalls = growing(
    callsPerPage,
    (page) => get("jobs/{id}/tools", { id, ...page }),
    (call) => call.outcome !== "running",
  );
  const said: Entry[] = [];
  let lastSeq = 0;

  async function readRemarks() {
    const fresh = await all(({ after = String(lastSeq), limit }) => get("jobs/{id}/audit", { id, kind, after, limit }));
    for (const { seq, time, payload, ...entry } of fresh) {
      const detail = (entry.detail ?? {}) as Detail;
      const remark = remarks[entry.kind]?.(payload ?? {}, detail);
      if (entry.kind === "job.drop") {
        const messages = said.flatMap((earlier) =>
          "remark" in earlier && earlier.remark.by === "user" ? [earlier.remark] : [],
        );
        for (const message of messages.slice(-Number(detail.messages))) {
          message.dropped = true;
        }
      }
      if (remark) {
        said.push({ key: String(seq), seq, time, remark });
      }
      lastSeq = seq;
    }
  }

  return async () => {
    const [calls] = await Promise.all([readCalls(), readRemarks()]);
    const called = calls.map((call, index) => ({
      key: `call ${index}`,
      seq: call.call_seq ?? call.result_seq ?? 0,
      time: call.started_at,
      call,
    }));
    return [...said, ...called].sort((a, b) => a.seq - b.seq);
  };
}
