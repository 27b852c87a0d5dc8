import { Ban, Check, Pause, Play, RotateCcw, X } from "lucide-preact";
import { get, post, type Schemas } from "../../lib/api";
import { useLive } from "../../lib/live";
import { href } from "../../lib/route";
import { may } from "../../lib/session";
import { Action, Confirm } from "../../ui/action";
import { Card, code, Facts, Page, path, Split, Tabs } from "../../ui/layout";
import { Loaded, Notice } from "../../ui/notice";
import { Markdown, Printed } from "../../ui/rich";
import { State, toneOf } from "../../ui/state";
import { Time } from "../../ui/time";
import { describePause } from "../overview/provider";
import { Changes, Clean, Fate, fateFacts, Merge } from "../workspace";
import { Attempts, attemptsOf } from "./attempts";
import { Graph, itemsOf } from "./graph";
import { mayRun } from "./templates";

type Run = Schemas["Workflow"];

const awaitsApproval = (run: Run) => run.pause?.reason === "approval";

function Controls({ run }: { run: Run }) {
  const { id, state, branch } = run;
  const active = state === "running" || state === "paused";
  return (
    <>
      {state === "running" && <Action label="Pause" icon={Pause} run={() => post("workflows/{id}/pause", { id })} />}
      {state === "paused" && !awaitsApproval(run) && mayRun(run.steps) && (
        <Action label="Resume" icon={Play} run={() => post("workflows/{id}/resume", { id })} />
      )}
      {state === "failed" && mayRun(run.steps) && (
        <Confirm
          label="Retry"
          icon={RotateCcw}
          question={`Run ${run.step} again?`}
          consequence="The step starts over in a new session. What it did before is not undone."
          harmless
          run={() => post("workflows/{id}/retry", { id })}
        />
      )}
      {(active || state === "failed") && (
        <Confirm
          label="Cancel run"
          icon={Ban}
          question="Cancel this run?"
          consequence="It ends for good, and its current job stops."
          run={() => post("workflows/{id}/cancel", { id })}
        />
      )}
      {branch && !active && !run.cleaned && <Merge of="workflows" id={id} branch={branch} />}
      {branch && !active && !run.cleaned && <Clean of="workflows" id={id} branch={branch} />}
    </>
  );
}

/** An item of a step, or one of its earlier rounds. */
function Part({
  name,
  part: { state, job_id, error, reason, result },
}: {
  name: string;
  part: Schemas["WorkflowItem"] | Schemas["WorkflowStep"];
}) {
  return (
    <div class="spread">
      <span class="clip">
        {job_id && may("jobs:read") ? <a href={href("jobs", job_id)}>{name}</a> : name}{" "}
        <small>{error?.message ?? reason ?? result?.text}</small>
      </span>
      <State of={state} />
    </div>
  );
}

function Step({ run, step, number }: { run: Run; step: Schemas["WorkflowStep"]; number: number }) {
  const tone = toneOf(step.state);
  const approvable = step.state === "awaiting_approval" && run.state !== "canceled" && mayRun(run.steps);
  return (
    <li>
      <span class={`marker ${tone}`}>{tone === "good" ? <Check /> : tone === "bad" ? <X /> : number}</span>
      <div class="stack">
        <div class="spread">
          <div>
            <h2>{step.id}</h2>
            <small>
              {step.execution}
              {step.profile && ` on ${step.profile}`}
              {step.job_id && " · "}
              {step.job_id && (may("jobs:read") ? <a href={href("jobs", step.job_id)}>{step.job_id}</a> : step.job_id)}
            </small>
          </div>
          <div class="row">
            <State of={step.state} />
            {approvable && (
              <Action
                label="Approve"
                look="primary"
                run={() => post("workflows/{id}/resume", { id: run.id, body: { step: step.id } })}
              />
            )}
          </div>
        </div>
        {run.earlier_rounds?.map(
          (earlier) =>
            earlier.id === step.id && <Part key={earlier.round} name={`Round ${earlier.round}`} part={earlier} />,
        )}
        {itemsOf(run, step).map((item) => (
          <Part key={item.number} name={item.item} part={item} />
        ))}
        {step.result?.text && (
          <div class="quote">
            {step.run ? <Printed text={step.result.text} /> : <Markdown text={step.result.text} />}
          </div>
        )}
        {step.reason && <small class="text">{step.reason}</small>}
        <Notice tone="bad" text={(step.error ?? (step.id === run.step ? run.error : undefined))?.message} />
      </div>
    </li>
  );
}

function Details({ run }: { run: Run }) {
  const inputs = Object.entries(run.inputs ?? {});
  return (
    <>
      <Card title="Details">
        <Facts
          of={{
            ID: code(run.id),
            Template: run.template,
            Node: run.node,
            Started: <Time at={run.created_at} />,
            Check: run.check && <State of={run.check.state} />,
            Branch: !run.cleaned && code(run.branch),
            ...fateFacts(run),
            Workspace: !run.cleaned && path(run.workspace),
          }}
        />
      </Card>
      {inputs.length > 0 && (
        <Card title="Inputs">
          {inputs.map(([key, value]) => (
            <div key={key}>
              <small>{key}</small>
              <p class="text">{value}</p>
            </div>
          ))}
        </Card>
      )}
    </>
  );
}

function RunDetail({ run, tab }: { run: Run; tab?: string }) {
  const hasChanges =
    !run.cleaned &&
    run.steps.some(
      (step) =>
        ["agent", "command"].includes(step.execution) && step.state !== "pending" && step.state !== "awaiting_approval",
    );
  const hasAttempts = may("jobs:read") && attemptsOf(run).length > 0;
  const current = hasChanges && tab === "diff" ? "Diff" : hasAttempts && tab === "attempts" ? "Attempts" : "Steps";
  const tabs = [
    { name: "Steps", href: href("workflows", run.id) },
    ...(hasChanges ? [{ name: "Diff", href: href("workflows", run.id, "diff") }] : []),
    ...(hasAttempts ? [{ name: "Attempts", href: href("workflows", run.id, "attempts") }] : []),
  ];
  return (
    <Page
      title={run.name || run.template}
      under="Workflows"
      badge={
        <>
          <State of={run.state} />
          <Fate {...run} />
        </>
      }
      actions={may("workflows:run") && <Controls run={run} />}
    >
      {!awaitsApproval(run) && <Notice text={describePause(run.pause)} />}
      <Notice text={run.warnings?.join("\n")} />
      <Split aside={<Details run={run} />}>
        <Card flush>
          <Tabs current={current} tabs={tabs} />
          {current === "Diff" && <Changes of="workflows" id={run.id} />}
          {current === "Attempts" && <Attempts run={run} />}
          {current === "Steps" && <Graph run={run} />}
          {current === "Steps" && (
            <ol class="steps">
              {run.steps.map((step, index) => (
                <Step key={step.id} run={run} step={step} number={index + 1} />
              ))}
            </ol>
          )}
        </Card>
      </Split>
    </Page>
  );
}

export function WorkflowPage({ id, tab }: { id: string; tab?: string }) {
  const live = useLive(() => get("workflows/{id}", { id }), { on: ["workflow.", "job.state", "landing."] });
  return <Loaded live={live}>{(run) => <RunDetail run={run} tab={tab} />}</Loaded>;
}
