import { Braces, FilePen, FileSearch, type LucideIcon, Plug, Terminal, Wrench } from "lucide-preact";
import { get, type Schemas } from "../../lib/api";
import { between, preciseClock } from "../../lib/format";
import { useLive } from "../../lib/live";
import { Loaded } from "../../ui/notice";
import { Printed } from "../../ui/rich";
import { State } from "../../ui/state";

type ToolCall = Schemas["ToolCall"];

const icons: Record<string, LucideIcon> = {
  command: Terminal,
  edit: FilePen,
  read: FileSearch,
  mcp: Plug,
  function: Braces,
};

const longestShown = 100_000;

const clipped = (text: string) =>
  text.length > longestShown ? `${text.slice(0, longestShown)}\n… The audit export has the rest.` : text;

function Output({ call }: { call: ToolCall }) {
  const seq = call.result_seq ?? call.call_seq ?? 1;
  const page = { id: call.job_id, after: String(seq - 1), limit: 1 };
  async function read() {
    const [entry] = (await get("jobs/{id}/audit", page)).data;
    return {
      entry,
      output: entry?.payload
        ? (await get("jobs/{id}/log", page)).data[0]?.output?.trimEnd() || "(no text)"
        : "(not stored)",
    };
  }
  const live = useLive(read, { inputs: [seq] });
  return (
    <div class="output">
      <Loaded live={live}>
        {({ entry, output }) => (
          <>
            <Printed text={clipped(output)} />
            <details>
              <summary>The whole report</summary>
              <pre>{clipped(JSON.stringify(entry?.payload ?? entry, null, 2) ?? "")}</pre>
            </details>
          </>
        )}
      </Loaded>
    </div>
  );
}

interface CallProps {
  call: ToolCall;
  /** Paths inside it are shown without it. */
  workspace: string;
  open: boolean;
  toggle: () => void;
}

export function Call({ call, workspace, open, toggle }: CallProps) {
  const Icon = icons[call.kind] ?? Wrench;
  const target = call.summary || call.files?.join(", ") || call.tool;
  return (
    <div class="call">
      <button type="button" class="entry" aria-expanded={open} onClick={toggle}>
        <time>{preciseClock(call.started_at)}</time>
        <Icon aria-label={call.kind} role="img" />
        <code class={open ? "text" : "clip"}>{workspace ? target.replaceAll(`${workspace}/`, "") : target}</code>
        <small class="row">
          {call.exit_code ? `exit ${call.exit_code}` : between(call.started_at, call.ended_at)}
          {call.outcome !== "succeeded" && <State of={call.outcome} />}
        </small>
      </button>
      {open && <Output call={call} />}
    </div>
  );
}
