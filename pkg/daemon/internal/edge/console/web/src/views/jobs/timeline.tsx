import { Info, Sparkles, User } from "lucide-preact";
import { useMemo, useState } from "preact/hooks";
import type { Schemas } from "../../lib/api";
import { preciseClock } from "../../lib/format";
import { useLive } from "../../lib/live";
import { Loaded } from "../../ui/notice";
import { Markdown, Printed } from "../../ui/rich";
import { State } from "../../ui/state";
import { Windowed } from "../../ui/windowed";
import { Call } from "./call";
import { type Entry, historyOf, type Remark } from "./history";

type Job = Schemas["Job"];

const speakers = {
  user: { icon: User, name: "Prompt" },
  agent: { icon: Sparkles, name: "Agent" },
  service: { icon: Info, name: "Notice" },
};

function Said({ time, remark: { by, text, output, dropped } }: { time: string; remark: Remark }) {
  const { icon: Icon, name } = speakers[by];
  return (
    <div class={`entry ${by}`}>
      <time>{preciseClock(time)}</time>
      <Icon aria-label={name} role="img" />
      <div>
        {by === "agent" ? <Markdown text={text} /> : <p class="text">{text}</p>}
        {output && (
          <details>
            <summary>Its output</summary>
            <Printed text={output} />
          </details>
        )}
      </div>
      {dropped && <State of="dropped" />}
    </div>
  );
}

/** Puts the prompt before a job's history, and its result after unless the agent has said that already. */
function framed({ prompt, result, created_at, updated_at, ended_at }: Job, history: Entry[]): Entry[] {
  const said = (key: string, time: string, remark: Remark): Entry[] =>
    remark.text ? [{ key, seq: 0, time, remark }] : [];
  const repeated = history.some((entry) => "remark" in entry && entry.remark.text === result?.text);
  return [
    ...said("prompt", created_at, { by: "user", text: prompt }),
    ...history,
    ...said("result", ended_at ?? updated_at, { by: "agent", text: result && !repeated ? result.text : "" }),
  ];
}

export function Timeline({ job }: { job: Job }) {
  const read = useMemo(() => historyOf(job.id), [job.id]);
  const live = useLive(read, { on: ["job.", "landing."], subject: job.id });
  const [opened, setOpened] = useState<string[]>([]);
  const toggle = (key: string) =>
    setOpened(opened.includes(key) ? opened.filter((other) => other !== key) : [...opened, key]);
  const draw = ({ key, time, ...entry }: Entry) =>
    "call" in entry ? (
      <Call
        key={key}
        call={entry.call}
        workspace={job.workspace}
        open={opened.includes(key)}
        toggle={() => toggle(key)}
      />
    ) : (
      <Said key={key} time={time} remark={entry.remark} />
    );
  return (
    <div class="timeline">
      <Loaded live={live}>
        {(history) => (
          <Windowed label="Timeline" items={framed(job, history)} estimate={32} follow>
            {draw}
          </Windowed>
        )}
      </Loaded>
    </div>
  );
}
