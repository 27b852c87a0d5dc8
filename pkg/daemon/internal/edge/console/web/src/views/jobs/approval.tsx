import { get, post, type Schemas } from "../../lib/api";
import { useLive } from "../../lib/live";
import { may } from "../../lib/session";
import { Action, Confirm } from "../../ui/action";
import { Area } from "../../ui/fields";
import { Card } from "../../ui/layout";
import { Loaded } from "../../ui/notice";
import { Time } from "../../ui/time";

/** Spells out each character that would hide, or reorder, a part of what is approved. */
const visible = (text: string) =>
  text.replace(/[^\P{C}\n\t]/gu, (hidden) => `\\u{${hidden.codePointAt(0)?.toString(16)}}`);

/** Each answer names the request that is shown, so it cannot reach a later one. */
function Answers({ id: approval_id, job_id: id }: Schemas["Approval"]) {
  const approve = (for_job: boolean) => () => post("jobs/{id}/approve", { id, body: { approval_id, for_job } });
  return (
    <div class="row">
      <Action label="Approve" look="primary" run={approve(false)} />
      <Action label="Approve for this job" run={approve(true)} />
      <Confirm
        label="Deny"
        question="Deny this request?"
        consequence="The agent goes on without it."
        run={({ optional }) => post("jobs/{id}/deny", { id, body: { approval_id, reason: optional("reason") } })}
      >
        <Area label="Reason" name="reason" hint="Optional. The agent is told." />
      </Confirm>
    </div>
  );
}

export function Approval({ job, name }: { job: string; name: string }) {
  // The job's own record has only the start of a long request.
  const read = async () =>
    may("jobs:approve") ? get("jobs/{id}/approval", { id: job }) : (await get("jobs/{id}", { id: job })).approval;
  const live = useLive(read, { on: ["job.approval"], subject: job });
  return (
    <Card title={`${name} asks`}>
      <Loaded live={live}>
        {(approval) =>
          approval && (
            <>
              <small class="text">
                {[approval.tool, approval.reason].filter(Boolean).join(" · ")} · expires{" "}
                <Time at={approval.expires_at} />
              </small>
              <pre>{visible(approval.detail)}</pre>
              {approval.state === "waiting" && may("jobs:approve") && <Answers key={approval.id} {...approval} />}
            </>
          )
        }
      </Loaded>
    </Card>
  );
}
