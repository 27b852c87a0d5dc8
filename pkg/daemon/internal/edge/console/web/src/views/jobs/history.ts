// A job's history comes from its stored records, which outlast the events that announced them.

import { get, type Schemas } from "../../lib/api";
import { all, growing } from "../../lib/lists";

export interface Remark {
  by: "user" | "agent" | "service";
  text: string;
}

/** `seq` is the place in the audit trail, which orders calls and remarks alike. */
export type Entry = { key: string; seq: number; time: string } & ({ remark: Remark } | { call: Schemas["ToolCall"] });

interface Payload {
  text?: string;
  message?: string;
}

const omitted = "(not stored)";

/** How each kind of audit entry reads. The timeline shows no others. */
const remarks: Record<string, (payload: Payload) => Remark> = {
  "job.message": ({ text = omitted }) => ({ by: "user", text }),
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
      const remark = remarks[entry.kind]?.(payload ?? {});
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
