import type { Schemas } from "../lib/api";
import { clock, count, duration } from "../lib/format";
import { Card } from "../ui/layout";

type Job = Schemas["Job"];

const bars = 30;
const shortestSpan = 5 * 60_000;

function medianLatency(jobs: Job[]): number {
  const times = jobs
    .filter((job) => job.execution === "inference" && job.state === "succeeded")
    .map((job) => Date.parse(job.ended_at ?? job.updated_at) - Date.parse(job.created_at))
    .sort((a, b) => a - b);
  return times[Math.floor(times.length / 2)] ?? 0;
}

const measures = [
  { title: "Requests", of: (jobs: Job[]) => jobs.length, show: count },
  { title: "Median latency", of: medianLatency, show: duration },
  {
    title: "Tokens",
    of: (jobs: Job[]) => jobs.reduce((sum, { usage }) => sum + usage.input_tokens + usage.output_tokens, 0),
    show: count,
  },
];

/** Charts of the given jobs, which are newest first, from the oldest of them until now. */
export function Charts({ jobs }: { jobs: Job[] }) {
  const now = Date.now();
  const start = Math.min(Date.parse(jobs.at(-1)?.created_at ?? "") || now, now - shortestSpan);
  const barOf = (job: Job) =>
    Math.min(bars - 1, Math.floor(((Date.parse(job.created_at) - start) / (now - start)) * bars));
  const groups = Array.from({ length: bars }, (_, bar) => jobs.filter((job) => barOf(job) === bar));
  return (
    <div class="grid">
      {measures.map(({ title, of, show }) => {
        const values = groups.map(of);
        const peak = Math.max(1, ...values);
        return (
          <Card key={title} title={title} actions={<strong class="figure">{show(of(jobs))}</strong>}>
            <div class="chart" role="img" aria-label={`${title} since ${clock(start)}, at most ${show(peak)}`}>
              {values.map((value, bar) => (
                <div
                  key={bar}
                  title={show(value)}
                  class={value ? "" : "none"}
                  style={{ height: `${(value / peak) * 100}%` }}
                />
              ))}
            </div>
            <div class="spread faint">
              <span>{clock(start)}</span>
              <span>now</span>
            </div>
          </Card>
        );
      })}
    </div>
  );
}
