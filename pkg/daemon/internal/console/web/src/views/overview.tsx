import { get, getList, post, type Schemas } from "../lib/api";
import { count, curl, when, words } from "../lib/format";
import { useLive } from "../lib/live";
import { may } from "../lib/session";
import { Action, Copy } from "../ui/action";
import { Card, Loaded, Page, Problem, State, Table } from "../ui/layout";
import { Charts } from "./charts";
import { jobTitle } from "./jobs";

type Status = Schemas["Status"];

const day = 24 * 3600_000;
const chartedJobs = 1000;

const lastDay = () => new Date(Date.now() - day).toISOString();

/** Lists something if the viewer may see it. */
const visible = async <T,>(scope: string, path: string, enough: number) =>
  may(scope) ? (await getList<T>(path, enough)).data : [];

async function needingAttention() {
  const jobs = (query: string) => visible<Schemas["Job"]>("jobs:read", `jobs?${query}`, 5);
  const runs = (state: string) => visible<Schemas["Workflow"]>("workflows:read", `workflows?state=${state}`, 5);
  const [heldJobs, heldRuns, agents, nodes] = await Promise.all([
    Promise.all(["state=paused", "state=interrupted", `state=failed&since=${lastDay()}`].map(jobs)),
    Promise.all(["paused", "failed"].map(runs)),
    visible<Schemas["Agent"]>("agents:read", "agents", 512),
    get<{ data: Schemas["Node"][] }>("nodes"),
  ]);
  const item = (id: string, name: string, state: string, why?: string) => ({ id, name, state, why });
  return [
    ...heldJobs
      .flat()
      .map((job) => item(`jobs/${job.id}`, jobTitle(job), job.state, job.error?.message ?? job.pause?.message)),
    ...heldRuns
      .flat()
      .map((run) =>
        item(`workflows/${run.id}`, run.name || run.template, run.state, run.error?.message ?? run.pause?.message),
      ),
    ...agents
      .filter((agent) => agent.state === "unknown" || (agent.state === "running" && agent.activity === "needs-input"))
      .map((agent) => item(`agents/${agent.id}`, agent.name, agent.state === "unknown" ? agent.state : agent.activity)),
    ...nodes.data
      .filter((node) => node.error)
      .map((node) => item(`nodes/${node.name}`, node.name, node.state, node.error?.message)),
  ];
}

function Provider({ status, provider }: { status: Status; provider: Schemas["ProviderStatus"] }) {
  const { pause, windows, name } = provider;
  return (
    <Card title={name} actions={pause && <State of="paused" />}>
      {status.profiles
        ?.filter((profile) => profile.provider === name)
        .map((profile) => (
          <div key={profile.name}>
            <div class="spread">
              <span>
                bridge/{profile.name} <span class="faint">{profile.version}</span>
              </span>
              <State of={profile.ready ? "ready" : "not_ready"} />
            </div>
            <Problem text={profile.error?.message} />
          </div>
        ))}
      {pause && (
        <Problem
          text={`${pause.message ?? words(pause.reason)}${pause.resume_at ? ` Resumes ${when(pause.resume_at)}.` : ""}`}
        />
      )}
      {windows?.map((window) => (
        <label key={window.name}>
          {words(window.name)}: {Math.round(window.used_percent)}% used
          {window.resets_at && `, resets ${when(window.resets_at)}`}
          <progress max={100} value={window.used_percent} />
        </label>
      ))}
      {!windows?.length && <p class="faint">No quota has been reported yet.</p>}
    </Card>
  );
}

function Queue({ status }: { status: Status }) {
  const { paused } = status.scheduler;
  const toggle = (
    <Action
      label={paused ? "Resume scheduler" : "Pause scheduler"}
      run={() => post(`scheduler/${paused ? "resume" : "pause"}`)}
    />
  );
  return (
    <Card title="Queue" actions={may("owner") && toggle}>
      <div class="spread">
        {["queued", "running", "paused", "succeeded"].map((state) => (
          <div key={state}>
            <div class="figure">{count(status.jobs[state] ?? 0)}</div>
            <div class="faint">{state}</div>
          </div>
        ))}
      </div>
      {paused && <Problem text="The scheduler is paused, so no queued job starts." />}
    </Card>
  );
}

function FirstRequest({ status }: { status: Status }) {
  const body = { model: `bridge/${status.default_profile}`, messages: [{ role: "user", content: "Hello" }] };
  const commands = `eval "$(firefly env)"\n${curl(body)}`;
  return (
    <Card title="Make your first request" actions={<Copy label="Copy" text={commands} />}>
      <pre>{commands}</pre>
    </Card>
  );
}

export function Overview() {
  const status = useLive(() => get<Status>("status"), ["job.state", "scheduler", "provider"], [], 1000);
  const attention = useLive(needingAttention, ["job.state", "workflow", "agent", "node"], [], 1000);
  const recent = useLive(
    () => visible<Schemas["Job"]>("jobs:read", `jobs?all=true&since=${lastDay()}`, chartedJobs),
    ["job.state"],
    [],
    5000,
  );
  return (
    <Page title="Overview">
      <Loaded live={status}>
        {(status) => (
          <>
            <div class="grid">
              {status.providers?.map((provider) => (
                <Provider key={provider.name} status={status} provider={provider} />
              ))}
              <Queue status={status} />
            </div>
            {!status.profiles?.length && (
              <Problem text="No CLI was found. Install Codex or Claude Code, then run firefly reload." />
            )}
            {Object.values(status.jobs).some(Boolean) ? (
              may("jobs:read") && <Loaded live={recent}>{(jobs) => <Charts jobs={jobs} />}</Loaded>
            ) : (
              <FirstRequest status={status} />
            )}
          </>
        )}
      </Loaded>
      <Card title="Needs attention">
        <Loaded live={attention}>
          {(rows) => (
            <Table
              rows={rows}
              empty="Nothing needs you."
              columns={{
                Name: (row) => <a href={`#/${row.id}`}>{row.name}</a>,
                State: (row) => <State of={row.state} />,
                Why: (row) => row.why,
              }}
            />
          )}
        </Loaded>
      </Card>
    </Page>
  );
}
