import { get, getAll, post, type Schemas } from "../lib/api";
import { between, count, when } from "../lib/format";
import { useLive } from "../lib/live";
import { may } from "../lib/session";
import { Action, Form } from "../ui/action";
import { Area } from "../ui/fields";
import { Card, Facts, Loaded, Page, Problem, State, Table } from "../ui/layout";
import { WorktreeActions } from "../ui/place";
import { jobTitle } from "./jobs";
import { Timeline } from "./timeline";

type Job = Schemas["Job"];

const retriable = ["failed", "timed_out", "canceled", "interrupted"];

async function exportAudit(id: string) {
  const lines = (await getAll(`jobs/${id}/audit`)).map((entry) => `${JSON.stringify(entry)}\n`);
  const href = URL.createObjectURL(new Blob(lines, { type: "application/jsonl" }));
  Object.assign(document.createElement("a"), { href, download: `${id}.audit.jsonl` }).click();
  URL.revokeObjectURL(href);
}

function Controls({ job }: { job: Job }) {
  const path = `jobs/${job.id}`;
  const ended = job.state === "succeeded" || retriable.includes(job.state);
  const control = (label: string, states: string[], ask?: string) =>
    may("jobs:control") &&
    states.includes(job.state) && <Action label={label} ask={ask} run={() => post(`${path}/${label.toLowerCase()}`)} />;
  return (
    <>
      {control("Pause", ["queued", "running"])}
      {control("Resume", ["paused", "interrupted"])}
      {control("Retry", retriable, "The job starts again in a new session. What it did before is not undone.")}
      {control(
        "Cancel",
        ["queued", "running", "paused", "pause_requested"],
        "The job stops. What it has done is not undone.",
      )}
      <WorktreeActions
        path={path}
        branch={job.branch}
        merge={ended && may("jobs:submit")}
        clean={ended && may("jobs:control")}
      />
      <Action label="Export audit" run={() => exportAudit(job.id)} />
    </>
  );
}

function Attempts({ id }: { id: string }) {
  const live = useLive(() => getAll<Schemas["Attempt"]>(`jobs/${id}/attempts`), ["job.state"], [id]);
  return (
    <Loaded live={live}>
      {(attempts) => (
        <Table
          rows={attempts}
          empty="The job has not started."
          columns={{
            Attempt: (attempt) => attempt.fence,
            Turn: (attempt) => attempt.turn,
            State: (attempt) => <State of={attempt.state} />,
            Started: (attempt) => when(attempt.started_at),
            Took: (attempt) => between(attempt.started_at, attempt.ended_at),
            Why: (attempt) => attempt.error?.message,
          }}
        />
      )}
    </Loaded>
  );
}

function Summary({ job }: { job: Job }) {
  return (
    <section class="card">
      <Facts
        of={{
          State: <State of={job.state} />,
          ID: job.id,
          Profile: job.profile,
          Node: job.node,
          Tokens: `${count(job.usage.input_tokens)} in, ${count(job.usage.output_tokens)} out`,
          Workflow: job.workflow && <a href={`#/workflows/${job.workflow}`}>{job.workflow}</a>,
          Branch: job.branch,
          Workspace: job.workspace,
          Resumes: when(job.pause?.resume_at),
          "Follow-ups waiting": job.pending_messages,
        }}
      />
      <Problem text={job.error?.message ?? job.pause?.message} />
      <Problem text={job.warnings?.join("\n")} />
      <Problem
        text={job.denials?.map((denial) => `Denied: ${denial.action} (allow with ${denial.allow_with})`).join("\n")}
      />
      <p class="bubble user">{job.prompt}</p>
      {job.result && <p class="bubble assistant">{job.result.text}</p>}
    </section>
  );
}

export function JobView({ id }: { id: string }) {
  const live = useLive(() => get<Job>(`jobs/${id}`), ["job.state"], [id]);
  return (
    <Loaded live={live}>
      {(job) => (
        <Page title={jobTitle(job)} actions={<Controls job={job} />}>
          <Summary job={job} />
          <Card title="Timeline">
            <Timeline job={job} />
          </Card>
          {may("jobs:submit") && job.execution !== "inference" && (
            <Form submit="Send" run={({ text }) => post(`jobs/${job.id}/messages`, { prompt: text("prompt") })} reset>
              <Area label="Follow-up" name="prompt" rows={2} required />
            </Form>
          )}
          <Card title="Attempts">
            <Attempts id={job.id} />
          </Card>
        </Page>
      )}
    </Loaded>
  );
}
