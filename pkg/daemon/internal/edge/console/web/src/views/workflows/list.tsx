import { Workflow } from "lucide-preact";
import { get, type Schemas } from "../../lib/api";
import { useLive } from "../../lib/live";
import { href, route } from "../../lib/route";
import { useStore } from "../../lib/store";
import { Card, Page } from "../../ui/layout";
import { Empty } from "../../ui/notice";
import { State, toneOf } from "../../ui/state";
import { type Column, PagedTable } from "../../ui/table";
import { Time } from "../../ui/time";
import { Templates } from "./templates";

const pageSize = 25;

const columns: Column<Schemas["Workflow"]>[] = [
  { title: "Name", kind: "name", cell: (run) => <a href={href("workflows", run.id)}>{run.name || run.template}</a> },
  { title: "State", cell: (run) => <State of={run.state} /> },
  {
    title: "Step",
    cell: (run) => (
      <span class="row">
        <span class="progress">
          {run.steps.map((step) => (
            <i key={step.id} class={toneOf(step.state)} title={`${step.id}: ${step.state}`} />
          ))}
        </span>
        {run.step}
      </span>
    ),
  },
  { title: "Template", kind: "labelled", cell: (run) => run.template },
  { title: "Started", cell: (run) => <Time at={run.created_at} /> },
];

export function Workflows() {
  const after = useStore(route).query.get("after") ?? undefined;
  const live = useLive(() => get("workflows", { after, limit: pageSize }), { on: ["workflow."], inputs: [after] });
  const empty = (
    <Empty icon={Workflow} title="No runs yet">
      A workflow runs a template's steps, each as a job.
    </Empty>
  );
  return (
    <Page title="Workflows">
      <Templates />
      <Card title="Runs" flush>
        <PagedTable live={live} after={after} columns={columns} empty={empty} />
      </Card>
    </Page>
  );
}
