import { get, post, type Schemas } from "../../lib/api";
import { between, count } from "../../lib/format";
import { all } from "../../lib/lists";
import { useLive } from "../../lib/live";
import { href } from "../../lib/route";
import { may } from "../../lib/session";
import { Area, Check } from "../../ui/fields";
import { Form } from "../../ui/form";
import { Card, code, Facts, Page, path, Split, Tabs } from "../../ui/layout";
import { Loaded, Notice } from "../../ui/notice";
import { State, stateNow } from "../../ui/state";
import { Time } from "../../ui/time";
import { describePause } from "../overview/provider";
import { Changes, Fate, fateFacts } from "../workspace";
import { Approval } from "./approval";
import { Controls } from "./controls";
import { jobTitle, took } from "./list";
import { Timeline } from "./timeline";

type Job = Schemas["Job"];

function Details({ job }: { job: Job }) {
  const { input_tokens, output_tokens } = job.usage;
  const workflow = job.workflow_id && <a href={href("workflows", job.workflow_id)}>{job.workflow_id}</a>;
  return (
    <Card title="Details">
      <Facts
        of={{
          ID: code(job.id),
          Kind: job.execution,
          Profile: job.profile,
          Model: job.model,
          Node: job.node,
          Workflow: may("workflows:read") ? workflow : job.workflow_id,
          Created: <Time at={job.created_at} />,
          Took: took(job),
          Check: job.check && <State of={job.check.state} />,
          Tokens: input_tokens > 0 && `${count(input_tokens)} in, ${count(output_tokens)} out`,
          "Follow-ups": job.pending_messages && `${job.pending_messages} waiting`,
          Branch: !job.cleaned && code(job.branch),
          ...fateFacts(job),
          Workspace: !job.cleaned && path(job.workspace),
        }}
      />
    </Card>
  );
}

function Attempts({ id }: { id: string }) {
  const live = useLive(() => all((page) => get("jobs/{id}/attempts", { id, ...page })), {
    on: ["job.state"],
    subject: id,
  });
  const describe = (attempt: Schemas["Attempt"]) => (
    <div key={attempt.id}>
      <div class="spread">
        <span>
          Attempt {attempt.fence}{" "}
          <small>
            {[`turn ${attempt.turn}`, between(attempt.started_at, attempt.ended_at)].filter(Boolean).join(" · ")}
          </small>
        </span>
        <State of={attempt.state} />
      </div>
      {attempt.error && <small class="text">{attempt.error.message}</small>}
    </div>
  );
  return (
    <Card title="Attempts">
      <Loaded live={live}>
        {(attempts) => (attempts.length ? attempts.map(describe) : <small>It has not started.</small>)}
      </Loaded>
    </Card>
  );
}

const FollowUp = ({ id }: { id: string }) => (
  <Card>
    <Form
      submit="Send"
      clear
      run={({ text, checked, idempotencyKey }) =>
        post("jobs/{id}/messages", { id, idempotencyKey, body: { prompt: text("prompt"), now: checked("now") } })
      }
    >
      <Area label="Follow-up" name="prompt" hint="It runs in the same session, after this turn" rows={2} required />
      <Check label="Send it during this turn" name="now" />
    </Form>
  </Card>
);

function Troubles({ job }: { job: Job }) {
  const denials = job.denials?.map((denial) => `Denied: ${denial.action} (allow it with ${denial.allow_with})`);
  return (
    <>
      <Notice tone="bad" text={job.error?.message} />
      <Notice text={describePause(job.pause ?? job.wait)} />
      <Notice text={job.landing?.message} />
      {job.approval && <Approval job={job.id} name="The agent" />}
      <Notice text={[...(job.warnings ?? []), ...(denials ?? [])].join("\n")} />
      <Notice text={job.omitted && `The job's content is not stored (${job.omitted}).`} />
    </>
  );
}

function JobDetail({ job, tab }: { job: Job; tab?: string }) {
  const hasChanges = job.execution === "agent" && !job.cleaned && may("jobs:read");
  const current = hasChanges && tab === "diff" ? "Diff" : "Timeline";
  const tabs = [
    { name: "Timeline", href: href("jobs", job.id) },
    ...(hasChanges ? [{ name: "Diff", href: href("jobs", job.id, "diff") }] : []),
  ];
  const aside = (
    <>
      <Details job={job} />
      <Attempts id={job.id} />
    </>
  );
  return (
    <Page
      title={jobTitle(job)}
      under="Jobs"
      badge={
        <>
          <State of={stateNow(job)} />
          <Fate {...job} />
        </>
      }
      actions={<Controls job={job} />}
    >
      <Troubles job={job} />
      <Split aside={aside}>
        <Card flush>
          <Tabs current={current} tabs={tabs} />
          {current === "Diff" ? (
            <Changes of="jobs" id={job.id} commentable={may("jobs:submit") && !job.workflow_id} />
          ) : (
            <Timeline job={job} />
          )}
        </Card>
        {may("jobs:submit") && job.execution !== "inference" && !job.cleaned && <FollowUp id={job.id} />}
      </Split>
    </Page>
  );
}

export function JobPage({ id, tab }: { id: string; tab?: string }) {
  const live = useLive(() => get("jobs/{id}", { id }), {
    on: ["job.state", "job.denial", "job.approval", "job.check", "landing.", "node."],
  });
  return <Loaded live={live}>{(job) => <JobDetail job={job} tab={tab} />}</Loaded>;
}
