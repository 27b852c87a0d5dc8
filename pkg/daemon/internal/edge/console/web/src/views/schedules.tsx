import { CalendarClock } from "lucide-preact";
import { get, post, remove, type Schemas } from "../lib/api";
import { fullTime } from "../lib/format";
import { all } from "../lib/lists";
import { useLive } from "../lib/live";
import { href } from "../lib/route";
import { may } from "../lib/session";
import { Action, Confirm } from "../ui/action";
import { Card, code, Facts, Page } from "../ui/layout";
import { Empty, Loaded, Notice } from "../ui/notice";
import { State } from "../ui/state";
import { Time } from "../ui/time";

type Schedule = Schemas["Schedule"];

const latestStarts = 5;

function Controls({ id, name, state }: Schedule) {
  return (
    <div class="row">
      <Action label="Run now" run={() => post("schedules/{id}/run", { id })} />
      {state === "active" && <Action label="Pause" run={() => post("schedules/{id}/pause", { id })} />}
      {state === "paused" && <Action label="Resume" run={() => post("schedules/{id}/resume", { id })} />}
      <Confirm
        label="Remove"
        question={`Remove ${name || id}?`}
        consequence="It starts nothing more. Work that it has started goes on."
        run={() => remove("schedules/{id}", { id })}
      />
    </div>
  );
}

function ScheduleCard({ id }: { id: string }) {
  const live = useLive(() => get("schedules/{id}", { id }), {
    on: ["schedule.", "workflow.state", "job.state"],
    rest: 2000,
  });
  return (
    <Loaded live={live}>
      {(schedule) => (
        <Card title={schedule.name || id} actions={<State of={schedule.state} />}>
          <Facts
            of={{
              When: schedule.cron
                ? code([schedule.cron, schedule.time_zone].join(" "))
                : schedule.at && fullTime(schedule.at),
              Next: schedule.next?.[0] && <Time at={schedule.next[0]} />,
              Starts: schedule.workflow
                ? `the workflow ${schedule.workflow.template}`
                : schedule.job?.prompt.slice(0, 300),
            }}
          />
          <Notice tone="bad" text={schedule.error?.message} />
          <Notice text={schedule.warnings?.join("\n")} />
          {schedule.starts?.slice(0, latestStarts).map(({ at, state, work_id, message }) => (
            <div key={at} class="spread">
              <span class="text">
                {work_id ? (
                  <a href={href(schedule.workflow ? "workflows" : "jobs", work_id)}>{fullTime(at)}</a>
                ) : (
                  fullTime(at)
                )}{" "}
                <small>{message}</small>
              </span>
              <State of={state} />
            </div>
          ))}
          {may("jobs:submit") && <Controls {...schedule} />}
        </Card>
      )}
    </Loaded>
  );
}

export function Schedules() {
  const live = useLive(() => all((page) => get("schedules", page)), { on: ["schedule."] });
  return (
    <Page title="Schedules">
      <Loaded live={live}>
        {(schedules) =>
          schedules.length ? (
            <div class="cards">
              {schedules.map(({ id }) => (
                <ScheduleCard key={id} id={id} />
              ))}
            </div>
          ) : (
            <Card>
              <Empty icon={CalendarClock} title="No schedules yet">
                A schedule starts a job or a workflow at set times. See <code>firefly help schedule</code>
              </Empty>
            </Card>
          )
        }
      </Loaded>
    </Page>
  );
}
