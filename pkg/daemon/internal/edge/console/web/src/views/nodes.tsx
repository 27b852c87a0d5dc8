import { get, type Schemas } from "../lib/api";
import { all } from "../lib/lists";
import { useLive } from "../lib/live";
import { Card, code, Facts, Page } from "../ui/layout";
import { Loaded, Notice } from "../ui/notice";
import { State } from "../ui/state";
import { Time } from "../ui/time";

function NodeCard({ node }: { node: Schemas["Node"] }) {
  return (
    <Card title={node.name} actions={<State of={node.state} />}>
      <Facts
        of={{
          "Reached by": node.ssh ? code(`ssh ${node.ssh}`) : "This machine",
          Account: node.account,
          Version: node.version,
          Running: node.slots ? `${node.running ?? 0} of ${node.slots}` : String(node.running ?? 0),
          Queued: String(node.queued ?? 0),
          CLIs: node.clis?.map((cli) => (cli.error ? `${cli.profile} (not ready)` : cli.profile)).join(", "),
          Since: <Time at={node.since} />,
          "Next try": node.error?.retry_at && <Time at={node.error.retry_at} />,
          "Host keys": code(node.host_keys?.join("\n")),
        }}
      />
      <Notice tone="bad" text={node.error?.message} />
      <Notice text={node.warnings?.join("\n")} />
    </Card>
  );
}

export function Nodes() {
  const live = useLive(() => all((page) => get("nodes", page)), { on: ["node.", "job.state"], rest: 2000 });
  return (
    <Page title="Nodes">
      <Loaded live={live}>
        {(nodes) => (
          <div class="cards">
            {nodes.map((node) => (
              <NodeCard key={node.name} node={node} />
            ))}
          </div>
        )}
      </Loaded>
      <small>
        A node is a machine that work can run on. It is enrolled through your own OpenSSH, so only from a terminal:{" "}
        <code>firefly node add NAME --ssh DESTINATION</code>
      </small>
    </Page>
  );
}
