import { useState } from "preact/hooks";
import { getList, post, type Schemas } from "../lib/api";
import { between, when, words } from "../lib/format";
import { useLive } from "../lib/live";
import { may } from "../lib/session";
import { type Fields, Form, Opener } from "../ui/action";
import { Area } from "../ui/fields";
import { Loaded, Page, State, Table } from "../ui/layout";
import { PlaceFields, readPlace } from "../ui/place";

type Job = Schemas["Job"];

const pageSize = 50;
const states = ["queued", "running", "paused", "succeeded", "failed", "timed_out", "canceled", "interrupted"];

export const jobTitle = (job: Job) => job.name || job.prompt.slice(0, 120) || job.id;

async function submit(fields: Fields) {
  const job = await post<Job>("jobs", { prompt: fields.text("prompt"), ...readPlace(fields) });
  location.hash = `/jobs/${job.id}`;
}

export function Jobs() {
  const [filter, setFilter] = useState({ search: "", state: "", all: "" });
  const [wanted, setWanted] = useState(pageSize);
  const query = new URLSearchParams(Object.entries(filter).filter(([, value]) => value)).toString();
  const live = useLive(
    () => getList<Job>(`jobs?${query}`, wanted),
    ["job.state"],
    [query, wanted],
    filter.search ? 5000 : 250,
  );
  const change = (part: Partial<typeof filter>) => {
    setFilter({ ...filter, ...part });
    setWanted(pageSize);
  };
  const create = (
    <Opener label="New job" primary>
      {() => (
        <Form submit="Submit" run={submit}>
          <Area label="Prompt" name="prompt" rows={6} required />
          <PlaceFields />
        </Form>
      )}
    </Opener>
  );
  return (
    <Page title="Jobs" actions={may("jobs:submit") && create}>
      <div class="row">
        <input
          type="search"
          aria-label="Search"
          placeholder="Search names and prompts"
          onInput={(event) => change({ search: event.currentTarget.value })}
        />
        <select aria-label="State" onChange={(event) => change({ state: event.currentTarget.value })}>
          <option value="">Any state</option>
          {states.map((state) => (
            <option key={state} value={state}>
              {words(state)}
            </option>
          ))}
        </select>
        <label class="check">
          <input type="checkbox" onChange={(event) => change({ all: event.currentTarget.checked ? "true" : "" })} />
          Include inference
        </label>
      </div>
      <section class="card">
        <Loaded live={live}>
          {({ data, next_cursor }) => (
            <>
              <Table
                rows={data}
                empty={query ? "No job matches." : "No agent job has been submitted yet."}
                columns={{
                  Name: (job) => <a href={`#/jobs/${job.id}`}>{jobTitle(job)}</a>,
                  State: (job) => <State of={job.state} />,
                  Profile: (job) => job.profile,
                  Kind: (job) => job.execution,
                  Took: (job) => between(job.started_at, job.ended_at),
                  Created: (job) => when(job.created_at),
                }}
              />
              {next_cursor && (
                <button type="button" onClick={() => setWanted(wanted + pageSize)}>
                  Show more
                </button>
              )}
            </>
          )}
        </Loaded>
      </section>
    </Page>
  );
}
