import { Ban, Download, Pause, Play, RotateCcw } from "lucide-preact";
import { get, post, type Schemas } from "../../lib/api";
import { all } from "../../lib/lists";
import { href } from "../../lib/route";
import { may, type Scope } from "../../lib/session";
import { Action, Confirm } from "../../ui/action";
import { Clean, Merge } from "../workspace";

const resumable = ["paused", "failed", "timed_out", "interrupted"];
const ended = ["succeeded", "canceled", "failed", "timed_out", "interrupted"];

async function exportAudit(id: string) {
  const entries = await all((page) => get("jobs/{id}/audit", { id, ...page }));
  const lines = entries.map((entry) => `${JSON.stringify(entry)}\n`);
  const url = URL.createObjectURL(new Blob(lines, { type: "application/jsonl" }));
  Object.assign(document.createElement("a"), { href: url, download: `${id}.audit.jsonl` }).click();
  URL.revokeObjectURL(url);
}

/** What the job's state and the viewer's scopes allow. */
export function Controls({ job }: { job: Schemas["Job"] }) {
  const { id, state, execution, branch, workflow_id, cleaned } = job;
  const mayOrInfer = (scope: Scope) => may(scope) || (execution === "inference" && may("infer"));
  const mayRun = !cleaned && may("jobs:control") && mayOrInfer("jobs:submit");
  // The steps of a workflow share its worktree, which is merged from there.
  const isFree = execution === "agent" && !workflow_id && !cleaned && ended.includes(state);
  const isPrivate = !branch && !job.project;
  return (
    <>
      {may("jobs:control") && ["queued", "running"].includes(state) && (
        <Action label="Pause" icon={Pause} run={() => post("jobs/{id}/pause", { id })} />
      )}
      {mayRun && resumable.includes(state) && (
        <Action label="Resume" icon={Play} run={() => post("jobs/{id}/resume", { id })} />
      )}
      {mayRun && [...ended, "paused"].includes(state) && (
        <Confirm
          label="Retry"
          icon={RotateCcw}
          question="Run this job again?"
          consequence="Its latest turn starts over in a new session. What it did before is not undone."
          harmless
          run={() => post("jobs/{id}/retry", { id })}
        />
      )}
      {mayOrInfer("jobs:control") && ["queued", "running", "paused", "pause_requested"].includes(state) && (
        <Confirm
          label="Cancel job"
          icon={Ban}
          question="Cancel this job?"
          consequence="It stops, with every process that it started. What it has done is not undone."
          run={() => post("jobs/{id}/cancel", { id })}
        />
      )}
      {isFree && branch && !job.merged && (
        <a class="button" href={href("review", id)}>
          Review
        </a>
      )}
      {isFree && branch && may("jobs:submit") && <Merge of="jobs" id={id} branch={branch} />}
      {isFree && (branch || isPrivate) && may("jobs:control") && (
        <Clean of="jobs" id={id} branch={branch || "its private folder"} />
      )}
      <Action label="Export audit" icon={Download} run={() => exportAudit(id)} />
    </>
  );
}
