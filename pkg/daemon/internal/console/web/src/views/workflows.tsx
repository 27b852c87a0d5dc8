import { useState } from "preact/hooks";
import { get, getList, post, type Schemas } from "../lib/api";
import { when } from "../lib/format";
import { useLive } from "../lib/live";
import { may } from "../lib/session";
import { Action } from "../ui/action";
import { Card, Facts, Loaded, Page, Problem, State, Table } from "../ui/layout";
import { WorktreeActions } from "../ui/place";
import { Templates } from "./templates";

type Run = Schemas["Workflow"];

const pageSize = 25;
const topics = ["workflow", "job.state"];

export function Workflows() {
  const [wanted, setWanted] = useState(pageSize);
  const live = useLive(() => getList<Run>("workflows", wanted), ["workflow"], [wanted]);
  const more = (
    <button type="button" onClick={() => setWanted(wanted + pageSize)}>
      Show more
    </button>
  );
  return (
    <Page title="Workflows">
      <Templates />
      <Card title="Runs" actions={live.value?.next_cursor && more}>
        <Loaded live={live}>
          {({ data }) => (
            <Table
              rows={data}
              empty="No workflow has been started yet."
              columns={{
                Name: (run) => <a href={`#/workflows/${run.id}`}>{run.name || run.template}</a>,
                State: (run) => <State of={run.state} />,
                Step: (run) => run.step,
                Started: (run) => when(run.created_at),
              }}
            />
          )}
        </Loaded>
      </Card>
    </Page>
  );
}

function Controls({ run }: { run: Run }) {
  const path = `workflows/${run.id}`;
  const settled = may("workflows:run") && !["running", "paused"].includes(run.state);
  const control = (label: string, verb: string, states: string[], ask?: string) =>
    may("workflows:run") &&
    states.includes(run.state) && <Action label={label} ask={ask} run={() => post(`${path}/${verb}`)} />;
  return (
    <>
      {control("Pause", "pause", ["running"])}
      {control(run.pause?.reason === "approval" ? "Approve" : "Resume", "resume", ["paused"])}
      {control("Retry", "retry", ["failed"], "The failed step starts again. What it did before is not undone.")}
      {control("Cancel", "cancel", ["running", "paused", "failed"], "The run ends for good.")}
      <WorktreeActions path={path} branch={run.branch} merge={settled} clean={settled} />
    </>
  );
}

export function WorkflowView({ id }: { id: string }) {
  const live = useLive(() => get<Run>(`workflows/${id}`), topics, [id]);
  return (
    <Loaded live={live}>
      {(run) => (
        <Page title={run.name || run.template} actions={<Controls run={run} />}>
          <section class="card">
            <Facts
              of={{
                State: <State of={run.state} />,
                ID: run.id,
                Template: run.template,
                Branch: run.branch,
                Workspace: run.workspace,
              }}
            />
            <Facts of={run.inputs ?? {}} />
            <Problem text={run.error?.message ?? run.pause?.message} />
          </section>
          <ol class="steps">
            {run.steps?.map((step) => (
              <li key={step.id}>
                <Card title={step.id} actions={<State of={step.state} />}>
                  <p class="faint">
                    {step.execution} on {step.profile}{" "}
                    {step.job_id && may("jobs:read") && <a href={`#/jobs/${step.job_id}`}>{step.job_id}</a>}
                  </p>
                  {step.result && <p class="text">{step.result.text}</p>}
                </Card>
              </li>
            ))}
          </ol>
        </Page>
      )}
    </Loaded>
  );
}
