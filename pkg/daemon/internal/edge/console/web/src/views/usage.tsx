import { get, type Schemas } from "../lib/api";
import { count, plural } from "../lib/format";
import { useLive } from "../lib/live";
import { route, setQuery } from "../lib/route";
import { may } from "../lib/session";
import { useStore } from "../lib/store";
import { Options } from "../ui/fields";
import { Card, Page } from "../ui/layout";
import { Loaded } from "../ui/notice";
import { Time } from "../ui/time";
import { Charts, daysAgo, tokensOf } from "./overview/charts";
import { Provider } from "./overview/provider";

const periods = [7, 30, 90];
const groups = ["token", "project", "model", "profile"] as const;

function Shares({ by, rows, total }: Schemas["UsageReport"]) {
  return (
    <Card title={`By ${by}`}>
      {rows.map((row) => (
        <label key={row.key} class="quota">
          <span class="spread">
            <strong class="text">{row.key || `No ${by}`}</strong>
            <span>
              {count(tokensOf(row))} tokens, {plural(row.requests, "request")}
              {row.unknown > 0 && `, ${row.unknown} with unknown use`}
            </span>
          </span>
          <progress max={tokensOf(total) || 1} value={tokensOf(row)} />
        </label>
      ))}
      {rows.length === 0 && <small>Nothing was spent in this period.</small>}
    </Card>
  );
}

const Budget = ({ token, budget: { amount, per }, spent, resets_at }: Schemas["TokenBudget"]) => (
  <label class="quota">
    <span class="spread">
      <strong class="text">{token}</strong>
      <span>
        {count(spent)} of {count(amount)} this {per}, resets <Time at={resets_at} />
      </span>
    </span>
    <progress class={spent >= amount ? "bad" : undefined} max={amount} value={spent} />
  </label>
);

export function Usage() {
  const asked = Number(useStore(route).query.get("days"));
  const days = periods.includes(asked) ? asked : 7;
  const reports = useLive(
    () => Promise.all(groups.map((by) => get("usage", { by, since: daysAgo(days).toISOString() }))),
    { on: ["job.state"], inputs: [days], rest: 2000 },
  );
  const { value: status } = useLive(async () => (may("jobs:read", "workflows:read") ? get("status") : undefined), {
    on: ["provider."],
  });
  const budgets = reports.value?.[0]?.budgets;
  const period = (
    <select aria-label="Period" value={days} onChange={(event) => setQuery({ days: event.currentTarget.value })}>
      <Options of={periods.map((days) => [String(days), `Last ${days} days`])} />
    </select>
  );
  return (
    <Page title="Usage" actions={period}>
      <Charts days={days} />
      <div class="cards">
        <Loaded live={reports}>{(all) => all.map((report) => <Shares key={report.by} {...report} />)}</Loaded>
        {budgets && (
          <Card title="Budgets">
            {budgets.map((budget) => (
              <Budget key={budget.token} {...budget} />
            ))}
          </Card>
        )}
        {status?.providers.map((provider) => (
          <Provider key={provider.name} provider={provider} profiles={status.profiles} />
        ))}
      </div>
    </Page>
  );
}
