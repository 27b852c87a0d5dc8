import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { get, getAll, type List, request, type Schemas, serverEvents } from "../lib/api";
import { clock } from "../lib/format";
import { listen, useLive } from "../lib/live";
import { Dialog } from "../ui/action";
import { Loaded, State } from "../ui/layout";

type Event = Schemas["Event"];
type ToolCall = Schemas["ToolCall"];

interface Entry {
  id: string;
  time: number;
  kind: string;
  text: string;
  call?: ToolCall;
}

// Only the rows in view are drawn, so each has the same height.
const rowHeight = 32;
const visibleRows = 14;
const spareRows = 20;

const callEntry = (call: ToolCall): Entry => ({
  id: `${call.attempt_id} ${call.id}`,
  time: Date.parse(call.started_at),
  kind: call.kind,
  text: call.summary || call.files?.join(", ") || call.tool,
  call,
});

function entriesOf({ id, type, time, data }: Event): Entry[] {
  if (type === "job.tool") {
    return [callEntry(data as ToolCall)];
  }
  const { text, message } = (data ?? {}) as { text?: string; message?: string };
  const said = text ?? message;
  return said ? [{ id, time: Date.parse(time), kind: type.replace("job.", ""), text: said }] : [];
}

async function loadEntries(job: string): Promise<Entry[]> {
  const entries: Entry[] = [];
  for await (const event of serverEvents<Event>(
    await request("GET", `events?after=oldest&stored=true&subject=${job}`),
  )) {
    entries.push(...entriesOf(event));
  }
  return entries.concat((await getAll<ToolCall>(`jobs/${job}/tools`)).map(callEntry));
}

/** One entry for each thing, in order of time. A call's outcome wins over its start, whichever came first. */
function merge(entries: Entry[]): Entry[] {
  const latest = new Map<string, Entry>();
  for (const entry of entries) {
    if (!latest.has(entry.id) || entry.call?.outcome !== "running") {
      latest.set(entry.id, entry);
    }
  }
  return [...latest.values()].sort((a, b) => a.time - b.time);
}

function useEntries(job: string, state: string) {
  const stored = useLive(() => loadEntries(job), [], [job, state]);
  const [entries, setEntries] = useState<Entry[]>([]);
  useEffect(() => setEntries((seen) => merge(seen.concat(stored.value ?? []))), [stored.value]);
  useEffect(() => {
    const arrived: Entry[] = [];
    const draw = () => {
      const batch = arrived.splice(0);
      setEntries((seen) => merge(seen.concat(batch)));
    };
    return listen((event) => {
      const fresh = event?.subject === job ? entriesOf(event) : [];
      if (fresh.length > 0 && arrived.push(...fresh) === fresh.length) {
        setTimeout(draw, 100);
      }
    });
  }, [job]);
  return { ...stored, value: stored.value && entries };
}

function Payload({ call }: { call: ToolCall }) {
  const seq = call.result_seq ?? call.call_seq ?? 1;
  const live = useLive(
    () => get<List<Schemas["AuditEntry"]>>(`jobs/${call.job_id}/audit?after=${seq - 1}&limit=1`),
    [],
    [seq],
  );
  return (
    <Loaded live={live}>{({ data }) => <pre>{JSON.stringify(data[0]?.payload ?? "Not stored.", null, 2)}</pre>}</Loaded>
  );
}

function Rows({ entries, workspace, open }: { entries: Entry[]; workspace: string; open: (entry: Entry) => void }) {
  const [top, setTop] = useState(0);
  const box = useRef<HTMLDivElement>(null);
  const atEnd = useRef(true);
  useLayoutEffect(() => {
    if (atEnd.current) {
      box.current?.scrollTo(0, entries.length * rowHeight);
    }
  }, [entries.length]);
  const first = Math.max(0, top - spareRows);
  const scrolled = ({ scrollTop, clientHeight, scrollHeight }: HTMLElement) => {
    atEnd.current = scrollTop + clientHeight > scrollHeight - rowHeight;
    setTop(Math.floor(scrollTop / rowHeight));
  };
  return (
    <div
      ref={box}
      class="timeline"
      style={{ maxHeight: `${visibleRows * rowHeight}px` }}
      onScroll={(event) => scrolled(event.currentTarget)}
    >
      <div style={{ height: `${entries.length * rowHeight}px`, paddingTop: `${first * rowHeight}px` }}>
        {entries.slice(first, top + visibleRows + spareRows).map((entry) => (
          <button key={entry.id} type="button" style={{ height: `${rowHeight}px` }} onClick={() => open(entry)}>
            <span class="faint">{clock(entry.time)}</span>
            <span class="faint">{entry.kind}</span>
            <span class={entry.call ? "clip mono" : "clip"}>
              {workspace ? entry.text.replaceAll(`${workspace}/`, "") : entry.text}
            </span>
            {entry.call && <State of={entry.call.outcome} />}
          </button>
        ))}
      </div>
    </div>
  );
}

export function Timeline({ job }: { job: Schemas["Job"] }) {
  const live = useEntries(job.id, job.state);
  const [opened, open] = useState<Entry>();
  return (
    <>
      <Loaded live={live}>
        {(entries) =>
          entries.length ? (
            <Rows entries={entries} workspace={job.workspace} open={open} />
          ) : (
            <p class="empty">Nothing has been reported.</p>
          )
        }
      </Loaded>
      {opened && (
        <Dialog title={opened.call?.tool ?? opened.kind} onClose={() => open(undefined)}>
          <p class="text">{opened.text}</p>
          {opened.call && <Payload call={opened.call} />}
        </Dialog>
      )}
    </>
  );
}
