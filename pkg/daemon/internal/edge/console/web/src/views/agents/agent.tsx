import { get, type Schemas } from "../../lib/api";

import { useLive } from "../../lib/live";
import { href } from "../../lib/route";
import { may } from "../../lib/session";
import { Card, code, Facts, Page, path, Split } from "../../ui/layout";
import { Empty, Loaded, Notice } from "../../ui/notice";
import { State } from "../../ui/state";
import { type Column, Table } from "../../ui/table";
import { Time } from "../../ui/time";
import { Changes, Clean, Fate, fateFacts, Merge } from "../workspace";
import { activityOf, agentEvents, Controls, hasEnded, stateOf } from "./controls";

type Agent = Schemas["Agent"];

const refusalColumns: Column<Schemas["Refusal"]>[] = [
  { title: "ID", kind: "name", cell: (refusal) => <code title={refusal.id}>{refusal.id}</code> },
  { title: "Code", cell: (refusal) => code(refusal.code) },
  { title: "Detail", kind: "prose", cell: (refusal) => refusal.detail },
  { title: "Time", cell: (refusal) => <Time at={refusal.time} /> },
];

const exitOf = ({ exit }: Agent) =>
  exit && [exit.cause, exit.signal ?? (exit.code >= 0 && `status ${exit.code}`)].filter(Boolean).join(", ");

function Details({ agent }: { agent: Agent }) {
  const { mailbox } = agent;
  return (
    <Card title="Details">
      <Facts
        of={{
          ID: code(agent.id),
          Activity: activityOf(agent),
          Profile: `${agent.profile_name} (${agent.adapter})`,
          Run: may("bus:read") ? <a href={href("bus", agent.run)}>{agent.run_name}</a> : agent.run_name,
          Node: agent.node,
          Direct: agent.direct && <State of={agent.direct.state} />,
          Inbox: `${mailbox.unread} unread, ${mailbox.queued} queued${mailbox.full ? ", full" : ""}`,
          Launched: <Time at={agent.created_at} />,
          Exit: exitOf(agent),
          Branch: code(agent.branch),
          ...fateFacts(agent),
          Workspace: !agent.cleaned && path(agent.workspace),
        }}
      />
    </Card>
  );
}

function AgentDetail({ agent }: { agent: Agent }) {
  const { id, branch = "" } = agent;
  const worktreeIsFree = Boolean(branch) && hasEnded(agent) && !agent.cleaned;
  const actions = (
    <>
      <Controls agent={agent} />
      {worktreeIsFree && may("agents:execute") && <Merge of="agents" id={id} branch={branch} />}
      {worktreeIsFree && may("agents:stop") && <Clean of="agents" id={id} branch={branch} />}
    </>
  );
  const noRefusals = <Empty title="None">A message of this agent's that the bus refuses for good shows here.</Empty>;
  return (
    <Page
      title={agent.name}
      under="Agents"
      badge={
        <>
          {stateOf(agent)}
          <Fate {...agent} />
        </>
      }
      actions={actions}
    >
      <Notice tone="bad" text={agent.error?.message ?? (agent.crashed ? `It crashed: ${exitOf(agent)}.` : "")} />
      <Notice text={[agent.grant.lapsed, agent.direct?.reason, ...(agent.warnings ?? [])].filter(Boolean).join("\n")} />
      <Split aside={<Details agent={agent} />}>
        <Card title="Latest refusals" flush>
          <Table rows={agent.mailbox.refusals ?? []} columns={refusalColumns} empty={noRefusals} />
        </Card>
        {agent.exit?.screen && (
          <Card title="Its last screen">
            <pre>{agent.exit.screen.trimEnd()}</pre>
          </Card>
        )}
        {branch && !agent.cleaned && (
          <Card title="Diff" flush>
            <Changes of="agents" id={id} />
          </Card>
        )}
      </Split>
    </Page>
  );
}

export function AgentPage({ id }: { id: string }) {
  const live = useLive(() => get("agents/{id}", { id }), agentEvents);
  return <Loaded live={live}>{(agent) => <AgentDetail agent={agent} />}</Loaded>;
}
