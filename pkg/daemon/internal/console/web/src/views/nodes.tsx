import { get, type List, type Schemas } from "../lib/api";
import { when } from "../lib/format";
import { useLive } from "../lib/live";
import { Loaded, Page, State, Table } from "../ui/layout";

export function Nodes() {
  const live = useLive(() => get<List<Schemas["Node"]>>("nodes"), ["node"]);
  return (
    <Page title="Nodes">
      <section class="card">
        <Loaded live={live}>
          {({ data }) => (
            <Table
              rows={data}
              empty="This sign-in may use no node."
              columns={{
                Name: (node) => node.name,
                State: (node) => <State of={node.state} />,
                Since: (node) => when(node.since),
                SSH: (node) => node.ssh,
                Version: (node) => node.version,
                Why: (node) => node.error?.message ?? node.warnings?.join(" "),
              }}
            />
          )}
        </Loaded>
      </section>
      <p class="faint">
        Nodes change only from a terminal: <code>firefly node add NAME --ssh DESTINATION</code>
      </p>
    </Page>
  );
}
