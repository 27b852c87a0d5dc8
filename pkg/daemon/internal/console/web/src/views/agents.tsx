import { get, getAll, post, type Schemas } from "../lib/api";
import { when } from "../lib/format";
import { useLive } from "../lib/live";
import { may } from "../lib/session";
import { Action, type Fields, Form, Opener } from "../ui/action";
import { Area, Check, Input, Select } from "../ui/fields";
import { Card, Facts, Loaded, Page, Problem, State, Table } from "../ui/layout";
import { WorktreeActions } from "../ui/place";

type Agent = Schemas["Agent"];
type Profile = Schemas["AgentProfile"];

const topics = ["agent", "bus.delivery", "bus.refusal"];

/** Shows what would be run, and launches only that version. */
function Launcher({ profile, close }: { profile: Profile; close: () => void }) {
  const live = useLive(async () => {
    const preview = await get<Schemas["AgentPreview"]>(`agent-profiles/${profile.id}/preview`);
    const runs = may("bus:read") ? await getAll<Schemas["BusRun"]>("bus/runs") : undefined;
    return { preview, runs: runs?.filter((run) => run.state === "open").map((run) => run.name) };
  }, []);
  const launch = (version: string, { text }: Fields) => {
    const details = {
      run: text("run"),
      name: text("name"),
      prompt: text("prompt"),
      worktree: Boolean(text("worktree")),
    };
    return post("agents", { profile: profile.id, version, ...details }).then(close);
  };
  return (
    <Loaded live={live}>
      {({ preview, runs }) => (
        <>
          <Facts
            of={{
              Runs: <code>{JSON.stringify(preview.profile.argv)}</code>,
              Executable: preview.executable,
              Version: preview.version,
              Account: `${preview.account} on ${preview.profile.node}`,
              Workspace: preview.profile.workspace,
              Delivery: preview.delivery_note || preview.delivery,
            }}
          />
          <Problem
            text={
              preview.error?.message ?? (runs?.length === 0 ? "An agent needs an open run. Create one under Bus." : "")
            }
          />
          {may("agents:execute") && !preview.error && (
            <Form submit="Launch" run={(fields) => launch(preview.version, fields)}>
              {runs ? (
                <Select label="Run" name="run" options={runs} required />
              ) : (
                <Input label="Run" name="run" required />
              )}
              <Input label="Name" name="name" hint="Optional" />
              <Area label="First prompt" name="prompt" hint="Optional" />
              <Check label="Work in a new git worktree" name="worktree" />
            </Form>
          )}
        </>
      )}
    </Loaded>
  );
}

function Controls({ agent }: { agent: Agent }) {
  const path = `agents/${agent.id}`;
  const ended = agent.state === "exited" || agent.state === "stopped";
  const session = agent.direct?.state === "suspended" && agent.direct.observed_session;
  return (
    <div class="row">
      {agent.state === "running" && may("terminals:execute") && (
        <a href={`#/terminals/${agent.terminal_id}`}>Terminal</a>
      )}
      {agent.state === "unknown" && may("agents:execute") && (
        <Action label="Reconcile" run={() => post(`${path}/reconcile`)} />
      )}
      {session && may("agents:execute") && (
        <Action
          label="Rebind"
          ask={`Direct messages will go to the session ${session}.`}
          run={() => post(`${path}/rebind`, { session })}
        />
      )}
      {!ended && may("agents:stop") && (
        <Action
          label="Stop"
          ask={`This ends ${agent.name} and everything that it started.`}
          run={() => post(`${path}/stop`)}
        />
      )}
      <WorktreeActions
        path={path}
        branch={agent.branch}
        merge={ended && may("agents:execute")}
        clean={ended && may("agents:stop")}
      />
    </div>
  );
}

const activityOf = (agent: Agent) =>
  agent.state === "running" && agent.activity !== "unknown" && <State of={agent.activity} />;

export function Agents() {
  const agents = useLive(() => getAll<Agent>("agents"), topics);
  const profiles = useLive(() => getAll<Profile>("agent-profiles"), ["agent.profile"]);
  return (
    <Page title="Agents">
      <section class="card">
        <Loaded live={agents}>
          {(rows) => (
            <Table
              rows={rows}
              empty="No agent has been launched. Preview a profile below to launch one."
              columns={{
                Name: (agent) => <a href={`#/agents/${agent.id}`}>{agent.name}</a>,
                State: (agent) => <State of={agent.state} />,
                Activity: activityOf,
                Run: (agent) => agent.run_name,
                Node: (agent) => agent.node,
                Unread: (agent) => agent.mailbox.unread,
                Actions: (agent) => <Controls agent={agent} />,
              }}
            />
          )}
        </Loaded>
      </section>
      <Card title="Profiles">
        <Loaded live={profiles}>
          {(rows) => (
            <Table
              rows={rows.filter((profile) => !profile.replaced_by)}
              empty={
                <>
                  Profiles decide what your account runs, so they are added in a terminal:{" "}
                  <code>firefly agent profile add</code>
                </>
              }
              columns={{
                Name: (profile) => profile.name,
                Adapter: (profile) => profile.adapter,
                Node: (profile) => profile.node,
                Workspace: (profile) => profile.workspace,
                Actions: (profile) => (
                  <Opener label="Preview">{(close) => <Launcher profile={profile} close={close} />}</Opener>
                ),
              }}
            />
          )}
        </Loaded>
      </Card>
    </Page>
  );
}

export function AgentView({ id }: { id: string }) {
  const live = useLive(() => get<Agent>(`agents/${id}`), topics, [id]);
  return (
    <Loaded live={live}>
      {(agent) => (
        <Page title={agent.name} actions={<Controls agent={agent} />}>
          <section class="card">
            <Facts
              of={{
                State: <State of={agent.state} />,
                Activity: activityOf(agent),
                ID: agent.id,
                Profile: agent.profile_name,
                Run: <a href={`#/bus/${agent.run}`}>{agent.run_name}</a>,
                Node: agent.node,
                "Direct delivery": agent.direct && <State of={agent.direct.state} />,
                Workspace: agent.workspace,
                Exit: agent.exit && `${agent.exit.cause}, ${agent.exit.signal || `status ${agent.exit.code}`}`,
              }}
            />
            <Problem text={agent.error?.message || agent.grant.lapsed || agent.direct?.reason} />
            {agent.exit?.screen && <pre>{agent.exit.screen}</pre>}
          </section>
          <Card title="Latest refusals">
            <Table
              rows={agent.mailbox.refusals ?? []}
              empty="None of its messages has been refused."
              columns={{
                ID: (row) => row.id,
                Code: (row) => row.code,
                Why: (row) => row.detail,
                Time: (row) => when(row.time),
              }}
            />
          </Card>
        </Page>
      )}
    </Loaded>
  );
}
