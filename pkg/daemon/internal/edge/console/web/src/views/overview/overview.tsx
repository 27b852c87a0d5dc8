import { Pause, Play } from "lucide-preact";
import { get, post, type Schemas } from "../../lib/api";
import { count, curl, words } from "../../lib/format";
import { useLive } from "../../lib/live";
import { may } from "../../lib/session";
import { Action, Copyable } from "../../ui/action";
import { Card, Page, Split } from "../../ui/layout";
import { Loaded, Notice } from "../../ui/notice";
import { toneOf } from "../../ui/state";
import { AttentionList } from "../attention";
import { Charts } from "./charts";
import { Provider } from "./provider";
import { Recent } from "./work";

type Status = Schemas["Status"];

function Queue({ jobs }: Status) {
  const Tile = may("jobs:read") ? "a" : "div";
  return (
    <section class="card queue" aria-label="Queue">
      {["running", "queued", "paused", "failed", "timed_out", "interrupted", "succeeded"].map((state) => (
        <Tile key={state} href={Tile === "a" ? `#/jobs?state=${state}` : undefined}>
          <span class={`pulse ${toneOf(state)}`}>{words(state)}</span>
          <strong class="figure">{count(jobs[state] ?? 0)}</strong>
        </Tile>
      ))}
    </section>
  );
}

function FirstRequest({ default_profile }: Status) {
  const body = { model: `bridge/${default_profile}`, messages: [{ role: "user", content: "Hello" }] };
  const commands = `eval "$(firefly env)"\n${curl(body)}`;
  return (
    <Card title="Make your first request">
      <p class="faint">
        Any OpenAI or Anthropic SDK can call Firefly. Run this in a terminal, and watch it arrive here
        {may("infer") ? (
          <>
            , or <a href="#/playground">chat in the browser</a>.
          </>
        ) : (
          "."
        )}
      </p>
      <Copyable text={commands} />
    </Card>
  );
}

const SchedulerSwitch = ({ paused }: Schemas["Scheduler"]) =>
  paused ? (
    <Action label="Resume scheduler" icon={Play} look="primary" run={() => post("scheduler/resume")} />
  ) : (
    <Action label="Pause scheduler" icon={Pause} run={() => post("scheduler/pause")} />
  );

function Dashboard({ status }: { status: Status }) {
  const used = Object.values(status.jobs).some(Boolean);
  const providers = status.providers.map((provider) => (
    <Provider key={provider.name} provider={provider} profiles={status.profiles} />
  ));
  return (
    <>
      {status.scheduler.paused && <Notice text="The scheduler is paused, so no queued job starts." />}
      {status.profiles.length === 0 && (
        <Notice text="No CLI was found. Install Codex or Claude Code, sign in to it, then run: firefly reload" />
      )}
      {!used && status.profiles.length > 0 && <FirstRequest {...status} />}
      <Queue {...status} />
      {used && may("jobs:read") && <Charts days={1} />}
      <Split aside={providers}>
        {may("jobs:read", "workflows:read", "agents:read") && <AttentionList />}
        {used && may("jobs:read") && <Recent />}
      </Split>
    </>
  );
}

export function Overview() {
  const live = useLive(() => get("status"), { on: ["job.state", "scheduler.", "provider."], rest: 1000 });
  return (
    <Page title="Overview" actions={may("owner") && live.value && <SchedulerSwitch {...live.value.scheduler} />}>
      <Loaded live={live}>{(status) => <Dashboard status={status} />}</Loaded>
    </Page>
  );
}
