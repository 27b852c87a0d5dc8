import { Bot } from "lucide-preact";
import { get, type Schemas } from "../../lib/api";
import { all } from "../../lib/lists";
import { useLive } from "../../lib/live";
import { href } from "../../lib/route";
import { may } from "../../lib/session";
import { Opener } from "../../ui/dialog";
import { Card, code, Page } from "../../ui/layout";
import { Empty, Loaded } from "../../ui/notice";
import { type Column, Table } from "../../ui/table";
import { activityOf, agentEvents, Controls, stateOf } from "./controls";
import { Launcher } from "./launcher";

const agentColumns: Column<Schemas["Agent"]>[] = [
  { title: "Name", kind: "name", cell: (agent) => <a href={href("agents", agent.id)}>{agent.name}</a> },
  { title: "State", cell: stateOf },
  { title: "Activity", kind: "labelled", cell: activityOf },
  { title: "Profile", kind: "labelled", cell: (agent) => agent.profile_name },
  { title: "Run", kind: "labelled", cell: (agent) => agent.run_name },
  { title: "Node", kind: "labelled", cell: (agent) => agent.node },
  { title: "Unread", kind: "number", cell: (agent) => agent.mailbox.unread },
  { title: "Actions", kind: "actions", cell: (agent) => <Controls agent={agent} /> },
];

const profileColumns: Column<Schemas["AgentProfile"]>[] = [
  { title: "Name", kind: "name", cell: (profile) => profile.name },
  { title: "Adapter", kind: "labelled", cell: (profile) => profile.adapter },
  { title: "Node", kind: "labelled", cell: (profile) => profile.node },
  { title: "Workspace", kind: "prose", cell: (profile) => code(profile.workspace) },
  {
    title: "Actions",
    kind: "actions",
    cell: ({ id, name }) => (
      <Opener label={may("agents:execute") ? "Launch…" : "Preview"} title={`Launch ${name}`}>
        {(close) => <Launcher id={id} close={close} />}
      </Opener>
    ),
  },
];

export function Agents() {
  const agents = useLive(() => all((page) => get("agents", page)), agentEvents);
  const profiles = useLive(() => all((page) => get("agent-profiles", page)), { on: ["agent.profile"] });
  const noAgents = (
    <Empty icon={Bot} title="No agents yet">
      Launch a profile below. It runs in a terminal of its own.
    </Empty>
  );
  const noProfiles = (
    <Empty title="No profiles yet">
      A profile decides what your account runs, so it is added in a terminal: <code>firefly agent profile add</code>
    </Empty>
  );
  return (
    <Page title="Agents">
      <Card flush>
        <Loaded live={agents}>{(rows) => <Table rows={rows} columns={agentColumns} empty={noAgents} />}</Loaded>
      </Card>
      <Card title="Profiles" flush>
        <Loaded live={profiles}>
          {(rows) => (
            <Table rows={rows.filter((row) => !row.replaced_by)} columns={profileColumns} empty={noProfiles} />
          )}
        </Loaded>
      </Card>
    </Page>
  );
}
