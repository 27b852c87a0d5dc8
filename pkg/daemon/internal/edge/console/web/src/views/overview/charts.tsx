import { useState } from "preact/hooks";
import { get, type Schemas } from "../../lib/api";
import { clock, count, day, duration, hour, minute } from "../../lib/format";
import { useLive } from "../../lib/live";
import { useStore } from "../../lib/store";
import { Loaded } from "../../ui/notice";
import { tick } from "../../ui/time";

type Job = Schemas["Job"];

const mostJobs = 1000;
const barCount = 30;
const spans: [length: number, name: string][] = [
  [5 * minute, "5 minutes"],
  [15 * minute, "15 minutes"],
  [hour, "hour"],
  [6 * hour, "6 hours"],
];

interface Measure {
  title: string;
  of: (jobs: Job[]) => number;
  show: (value: number) => string;
}

function medianLatency(jobs: Job[]): number {
  const times = jobs
    .filter((job) => job.execution === "inference" && job.state === "succeeded")
    .map((job) => Date.parse(job.ended_at ?? job.updated_at) - Date.parse(job.created_at))
    .sort((a, b) => a - b);
  return times[Math.floor(times.length / 2)] ?? 0;
}

const tokens = (jobs: Job[]) => jobs.reduce((sum, { usage }) => sum + usage.input_tokens + usage.output_tokens, 0);

const measures: Measure[] = [
  { title: "Requests", of: (jobs) => jobs.length, show: count },
  { title: "Median latency", of: medianLatency, show: (ms) => (ms ? duration(ms) : "–") },
  { title: "Tokens", of: tokens, show: count },
];

interface Period {
  name: string;
  bars: { start: number; jobs: Job[] }[];
}

/** Spreads jobs, which are newest first, over the shortest span that holds them. */
function periodOf(jobs: Job[]): Period {
  const now = Date.now();
  const age = now - (Date.parse(jobs.at(-1)?.created_at ?? "") || 0);
  const [span, name] = spans.find(([length]) => age < length - length / barCount) ?? [day, "day"];
  const width = span / barCount;
  // Bars have fixed edges, so that they keep their shape as time passes.
  const first = Math.floor(now / width) - barCount + 1;
  const byBar = Map.groupBy(jobs, (job) => Math.floor(Date.parse(job.created_at) / width) - first);
  return {
    name: jobs.length === mostJobs ? `latest ${mostJobs.toLocaleString()} jobs` : `last ${name}`,
    bars: Array.from({ length: barCount }, (_, bar) => ({ start: (first + bar) * width, jobs: byBar.get(bar) ?? [] })),
  };
}

function Chart({ measure: { title, of, show }, period: { name, bars } }: { measure: Measure; period: Period }) {
  const [pointedAt, point] = useState(-1);
  const pointed = bars[pointedAt];
  const peak = Math.max(...bars.map(({ jobs }) => of(jobs)));
  return (
    <section class="card chart" aria-label={title}>
      <div class="spread">
        <h2>{title}</h2>
        <small>{pointed ? `at ${clock(pointed.start)}` : name}</small>
      </div>
      <strong class="figure">{show(of(pointed?.jobs ?? bars.flatMap(({ jobs }) => jobs)))}</strong>
      <div class="bars" role="img" aria-label={`At most ${show(peak)} in one bar`} onPointerLeave={() => point(-1)}>
        {bars.map(({ start, jobs }, bar) => (
          <div key={start} onPointerEnter={() => point(bar)}>
            <div class={of(jobs) ? undefined : "none"} style={{ height: `${(100 * of(jobs)) / (peak || 1)}%` }} />
          </div>
        ))}
      </div>
      <small class="spread">
        <span>{clock(bars[0]?.start ?? 0)}</span>
        <span>now</span>
      </small>
    </section>
  );
}

export function Charts() {
  useStore(tick);
  const live = useLive(
    async () =>
      (await get("jobs", { all: true, since: new Date(Date.now() - day).toISOString(), limit: mostJobs })).data,
    { on: ["job.state"], rest: 3000 },
  );
  return (
    <Loaded live={live}>
      {(jobs) => {
        const period = periodOf(jobs);
        return (
          <div class="charts">
            {measures.map((measure) => (
              <Chart key={measure.title} measure={measure} period={period} />
            ))}
          </div>
        );
      }}
    </Loaded>
  );
}
