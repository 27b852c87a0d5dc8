import { Bot, CircleCheck, ListChecks, type LucideIcon, MessagesSquare, Server, Workflow } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { get, type Schemas } from "../../lib/api";
import { day, plural } from "../../lib/format";
import { all } from "../../lib/lists";
import { useLive } from "../../lib/live";
import { href } from "../../lib/route";
import { may } from "../../lib/session";
import { Card } from "../../ui/layout";
import { Loaded } from "../../ui/notice";
import { State } from "../../ui/state";
import { Time } from "../../ui/time";
import { jobTitle } from "../jobs/list";

interface Item {
  href: string;
  icon: LucideIcon;
  name: string;
  state: string;
  detail?: ComponentChildren;
}

/** How many of each kind and state are shown. The rest are in their own views. */
const limit = 5;

const reason = ({ error, pause }: { error?: Schemas["Error"]; pause?: Schemas["Pause"] }) => (error ?? pause)?.message;

const jobItem = (job: Schemas["Job"]): Item => ({
  href: href("jobs", job.id),
  icon: ListChecks,
  name: jobTitle(job),
  state: job.state,
  detail: reason(job),
});

async function heldJobs(): Promise<Item[]> {
  const lists = await Promise.all([
    get("jobs", { state: "paused", limit }),
    get("jobs", { state: "interrupted", limit }),
    get("jobs", { state: "failed", since: new Date(Date.now() - day).toISOString(), limit }),
    get("jobs", { state: "timed_out", since: new Date(Date.now() - day).toISOString(), limit }),
  ]);
  // A step shows as its workflow.
  return lists.flatMap(({ data }) => data.filter((job) => !job.workflow_id).map(jobItem));
}

async function heldWorkflows(): Promise<Item[]> {
  const lists = await Promise.all([
    get("workflows", { state: "paused", limit }),
    get("workflows", { state: "failed", limit }),
  ]);
  return lists
    .flatMap(({ data }) => data)
    .map((run) => ({
      href: href("workflows", run.id),
      icon: Workflow,
      name: run.name || run.template,
      state: run.pause?.reason === "approval" ? "awaiting_approval" : run.state,
      detail: reason(run),
    }));
}

function troubleOf({ state, activity, direct }: Schemas["Agent"]): string | undefined {
  if (state !== "running") {
    return state === "unknown" ? state : undefined;
  }
  return [activity, direct?.state].find((sign) => sign === "needs-input" || sign === "suspended");
}

async function heldAgents(): Promise<Item[]> {
  return (await all((page) => get("agents", page))).flatMap((agent) => {
    const state = troubleOf(agent);
    const detail = agent.error?.message ?? agent.direct?.reason;
    return state ? [{ href: href("agents", agent.id), icon: Bot, name: agent.name, state, detail }] : [];
  });
}

async function unreadRuns(): Promise<Item[]> {
  return (await get("bus/runs")).data
    .filter((run) => run.unread > 0 && run.state !== "archived")
    .map(({ id, name, unread }) => ({
      href: href("bus", id),
      icon: MessagesSquare,
      name,
      state: "unread",
      detail: `${plural(unread, "message")} for you`,
    }));
}

async function lostNodes(): Promise<Item[]> {
  return (await all((page) => get("nodes", page)))
    .filter((node) => node.error)
    .map((node) => ({ href: href("nodes"), icon: Server, name: node.name, state: node.state, detail: reason(node) }));
}

async function needingAttention(): Promise<Item[]> {
  const kinds = await Promise.all([
    may("agents:read") ? heldAgents() : [],
    may("workflows:read") ? heldWorkflows() : [],
    may("bus:read") ? unreadRuns() : [],
    may("jobs:read", "workflows:read", "agents:read") ? lostNodes() : [],
    may("jobs:read") ? heldJobs() : [],
  ]);
  return kinds.flat();
}

function Items({ items, empty }: { items: Item[]; empty: string }) {
  if (items.length === 0) {
    return (
      <p class="row padded faint">
        <CircleCheck />
        {empty}
      </p>
    );
  }
  return (
    <ul class="items">
      {items.map((item) => (
        <li key={item.href + item.name}>
          <a href={item.href}>
            <item.icon />
            <strong class="clip">{item.name}</strong>
            <span class="clip faint">{item.detail}</span>
            <State of={item.state} />
          </a>
        </li>
      ))}
    </ul>
  );
}

export function Attention() {
  const live = useLive(needingAttention, { on: ["job.state", "workflow.", "agent.", "bus.", "node."], rest: 1000 });
  return (
    <Card title="Needs attention" flush>
      <Loaded live={live}>{(items) => <Items items={items} empty="Nothing needs you." />}</Loaded>
    </Card>
  );
}

export function Recent() {
  const live = useLive(() => get("jobs", { limit }), { on: ["job.state"], rest: 1000 });
  const item = (job: Schemas["Job"]) => ({
    ...jobItem(job),
    detail: (
      <>
        {job.profile || job.execution} · <Time at={job.created_at} />
      </>
    ),
  });
  return (
    <Card title="Latest agent work" flush>
      <Loaded live={live}>{({ data }) => <Items items={data.map(item)} empty="No agent has had a job yet." />}</Loaded>
    </Card>
  );
}
