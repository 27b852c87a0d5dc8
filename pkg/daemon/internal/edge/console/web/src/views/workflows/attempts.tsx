import { get, type Schemas } from "../../lib/api";
import { useLive } from "../../lib/live";
import { href } from "../../lib/route";
import { Size } from "../../ui/diff/diff";
import { Card } from "../../ui/layout";
import { Loaded, Notice } from "../../ui/notice";
import { Markdown } from "../../ui/rich";
import { State } from "../../ui/state";
import { Changes } from "../workspace";
import { itemsOf } from "./graph";

/** The forks among which a judge picks. */
export const attemptsOf = (run: Schemas["Workflow"]) =>
  run.steps.filter((step) => step.flow?.fork === "pick").flatMap((step) => itemsOf(run, step));

function Attempt({ id, number }: { id: string; number: number }) {
  const live = useLive(() => get("jobs/{id}", { id }), { on: ["job.state", "job.check", "workflow."] });
  return (
    <Loaded live={live}>
      {(job) => (
        <Card title={`Attempt ${number}`} actions={<State of={job.merged ? "kept" : job.state} />}>
          <small class="row">
            <a href={href("jobs", id)}>{job.profile}</a>
            {job.change && <Size {...job.change} />}
            Check <State of={job.check?.state ?? "none"} />
          </small>
          <Notice tone="bad" text={job.error?.message} />
          {job.result && <Markdown text={job.result.text} />}
          {job.cleaned?.saved && <small>Its files are in the commit {job.cleaned.saved.slice(0, 12)}.</small>}
          {!job.cleaned && job.state === "succeeded" && <Changes of="jobs" id={id} />}
        </Card>
      )}
    </Loaded>
  );
}

export const Attempts = ({ run }: { run: Schemas["Workflow"] }) => (
  <div class="attempts padded">
    {attemptsOf(run).map(({ job_id, number }) => job_id && <Attempt key={job_id} id={job_id} number={number} />)}
  </div>
);
