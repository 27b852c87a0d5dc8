import { ListChecks, Plus, SearchX } from "lucide-preact";
import { useEffect, useState } from "preact/hooks";
import { get, post, type Schemas } from "../../lib/api";
import { between, count, duration, second, words } from "../../lib/format";
import { type List, take } from "../../lib/lists";
import { useLive } from "../../lib/live";
import { go, href, route, setQuery } from "../../lib/route";
import { may } from "../../lib/session";
import { useStore } from "../../lib/store";
import { Opener } from "../../ui/dialog";
import { Area, Input, NumberInput, Options, Select } from "../../ui/fields";
import { type Fields, Form } from "../../ui/form";
import { Card, Page } from "../../ui/layout";
import { Empty } from "../../ui/notice";
import { State, stateNow } from "../../ui/state";
import { type Column, PagedTable } from "../../ui/table";
import { Time } from "../../ui/time";
import { tokensOf } from "../overview/charts";
import { PlaceFields, readPlace } from "../workspace";

type Job = Schemas["Job"];

const pageSize = 50;
const typingPause = 200;
const states = ["queued", "running", "paused", "succeeded", "failed", "timed_out", "canceled", "interrupted"] as const;

const efforts = ["none", "minimal", "low", "medium", "high", "xhigh", "max"] as const;
const approvals = ["ask", "deny"] as const;

export const jobTitle = (job: Job) => job.name || job.prompt.trim().slice(0, 200) || job.id;

/** The time of all its attempts. An older release kept only that of the last. */
export const took = (job: Job) =>
  job.worked_seconds ? duration(job.worked_seconds * second) : between(job.started_at, job.ended_at);

const columns: Column<Job>[] = [
  {
    title: "Name",
    kind: "name",
    cell: (job) => (
      <a href={href("jobs", job.id)}>
        {jobTitle(job)} {job.name && <span class="faint">{job.prompt}</span>}
      </a>
    ),
  },
  { title: "State", cell: (job) => <State of={stateNow(job)} /> },
  { title: "Kind", cell: (job) => job.execution },
  { title: "Profile", cell: (job) => job.profile },
  { title: "Tokens", kind: "number", cell: (job) => tokensOf(job) > 0 && count(tokensOf(job)) },
  { title: "Took", kind: "number", cell: (job) => took(job) || null },
  { title: "Created", cell: (job) => <Time at={job.created_at} /> },
];

async function submit(fields: Fields) {
  const { text, optional, number, idempotencyKey } = fields;
  const minutes = number("minutes");
  const body = {
    prompt: text("prompt"),
    model: optional("model"),
    effort: efforts.find((effort) => effort === text("effort")),
    approvals: approvals.find((choice) => choice === text("approvals")),
    group: optional("group"),
    timeout_seconds: minutes && minutes * 60,
    ...readPlace(fields),
  };
  const job = await post("jobs", { body, idempotencyKey });
  go("jobs", job.id);
}

const NewJob = () => (
  <Opener label="New job" icon={Plus} look="primary" shortcut="n">
    {() => (
      <Form submit="Submit" run={submit}>
        <Area label="Prompt" name="prompt" hint="What should the agent do?" rows={6} required />
        <PlaceFields>
          <Input label="Model" name="model" hint="The profile's" />
          <Select label="Effort" name="effort" options={[["", "The model's"], ...efforts]} />
          <Select
            label="Requests for permission"
            name="approvals"
            options={[["", "As the profile says"], ...approvals]}
          />
          <NumberInput label="Time limit" name="minutes" hint="In minutes" />
          <Input label="Group" name="group" hint="Optional" />
        </PlaceFields>
      </Form>
    )}
  </Opener>
);

function Search({ text }: { text: string }) {
  const [typed, setTyped] = useState(text);
  useEffect(() => setTyped(text), [text]);
  useEffect(() => {
    const timer = setTimeout(() => typed !== text && setQuery({ search: typed, after: "" }), typingPause);
    return () => clearTimeout(timer);
  }, [typed]);
  return (
    <input
      type="search"
      aria-label="Search"
      placeholder="Search names, prompts and IDs"
      data-key="/"
      value={typed}
      onInput={(event) => setTyped(event.currentTarget.value)}
    />
  );
}

export function Jobs() {
  const { query } = useStore(route);
  const { search = "", kind = "", after } = Object.fromEntries(query);
  const state = states.find((state) => state === query.get("state"));
  const live = useLive<List<Job>>(
    (signal, preview) =>
      take(pageSize, (page) => get("jobs", { ...page, search, state, all: !kind, signal }), {
        after,
        soFar: (data) => preview({ data, next_cursor: null }),
      }),
    { on: ["job.state", "node."], inputs: [search, state, kind, after], rest: search ? 5000 : undefined },
  );
  const filter = (name: string) => (event: { currentTarget: HTMLSelectElement }) =>
    setQuery({ [name]: event.currentTarget.value, after: "" });
  const empty = query.size ? (
    <Empty icon={SearchX} title={live.pending ? "No match so far" : "No job matches"} />
  ) : (
    <Empty icon={ListChecks} title="No jobs yet">
      Every request and every task for an agent shows here, as it runs.
    </Empty>
  );
  return (
    <Page title="Jobs" actions={may("jobs:submit") && <NewJob />}>
      <search class="row">
        <Search text={search} />
        <select aria-label="State" value={state ?? ""} onChange={filter("state")}>
          <Options of={[["", "Any state"], ...states.map((state): [string, string] => [state, words(state)])]} />
        </select>
        {may("jobs:read") && (
          <select aria-label="Kind" value={kind} onChange={filter("kind")}>
            <option value="">Any kind</option>
            <option value="work">Without inference</option>
          </select>
        )}
        <small role="status">{live.pending && search && "Searching older jobs…"}</small>
      </search>
      <Card flush>
        <PagedTable live={live} after={after} columns={columns} empty={empty} />
      </Card>
    </Page>
  );
}
