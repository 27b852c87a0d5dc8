import { get, type Schemas } from "../../lib/api";
import { clock, day, hour } from "../../lib/format";
import { useLive } from "../../lib/live";
import { useStore } from "../../lib/store";
import { Chart } from "../../ui/chart";
import { Loaded } from "../../ui/notice";
import { tick } from "../../ui/time";

type Row = Schemas["UsageRow"];

export const tokensOf = ({ usage }: { usage: Schemas["Usage"] }) => usage.input_tokens + usage.output_tokens;

const measures: Record<string, (row: Row) => number> = {
  Requests: (row) => row.requests,
  Tokens: tokensOf,
  "Cached tokens": (row) => row.usage.cached_input_tokens,
};

/** The start of the earliest of so many days, of which today is the last. */
export function daysAgo(days: number): Date {
  const now = new Date();
  return new Date(now.getFullYear(), now.getMonth(), now.getDate() - days + 1);
}

/** Gives each hour or day its row, if it has one. The ledger's days are dates, which are read as this browser's. */
function slotsOf({ by, since, rows }: Schemas["UsageReport"], length: number) {
  const startOf = ({ key }: Row) => Date.parse(by === "day" ? `${key}T00:00` : key);
  return Array.from({ length }, (_, slot) => {
    const start = by === "day" ? daysAgo(length - slot).getTime() : Date.parse(since) + slot * hour;
    const label =
      by === "day" ? new Date(start).toLocaleDateString(undefined, { month: "short", day: "numeric" }) : clock(start);
    return { label, row: rows.find((row) => startOf(row) === start) };
  });
}

/** The ledger over time: by the hour for one day, and else by the day. */
export function Charts({ days }: { days: number }) {
  const [by, length] = days === 1 ? (["hour", 24] as const) : (["day", days] as const);
  const since = () => (days === 1 ? new Date(Date.now() - day + hour) : daysAgo(days));
  useStore(tick);
  const live = useLive(async () => slotsOf(await get("usage", { by, since: since().toISOString() }), length), {
    on: ["job.state"],
    inputs: [days, new Date().getHours()],
    rest: 2000,
  });
  return (
    <Loaded live={live}>
      {(slots) => (
        <div class="charts">
          {Object.entries(measures).map(([title, of]) => (
            <Chart
              key={title}
              title={title}
              period={days === 1 ? "last 24 hours" : `last ${days} days`}
              bars={slots.map(({ label, row }) => ({ label, value: row ? of(row) : 0 }))}
            />
          ))}
        </div>
      )}
    </Loaded>
  );
}
