import { MessagesSquare, Plus } from "lucide-preact";
import { get, post, type Schemas } from "../../lib/api";
import { useLive } from "../../lib/live";
import { go, href, route } from "../../lib/route";
import { may } from "../../lib/session";
import { useStore } from "../../lib/store";
import { Opener } from "../../ui/dialog";
import { Input } from "../../ui/fields";
import { type Fields, Form } from "../../ui/form";
import { Card, Page } from "../../ui/layout";
import { Empty } from "../../ui/notice";
import { State } from "../../ui/state";
import { type Column, PagedTable } from "../../ui/table";
import { Time } from "../../ui/time";

const columns: Column<Schemas["BusRun"]>[] = [
  {
    title: "Name",
    kind: "name",
    cell: (run) => (
      <a href={href("bus", run.id)}>
        {run.name} <span class="faint">{run.members.map((member) => member.name).join(", ")}</span>
      </a>
    ),
  },
  { title: "State", cell: (run) => <State of={run.state} /> },
  { title: "Messages", kind: "number", cell: (run) => run.messages },
  { title: "Unread", kind: "number", cell: (run) => run.unread },
  { title: "Created", cell: (run) => <Time at={run.created_at} /> },
];

async function create({ text }: Fields) {
  go("bus", (await post("bus/runs", { body: { name: text("name") } })).id);
}

const NewRun = () => (
  <Opener label="New run" icon={Plus} look="primary" shortcut="n" narrow>
    {() => (
      <Form submit="Create" run={create}>
        <Input label="Name" name="name" required />
      </Form>
    )}
  </Opener>
);

export function Bus() {
  const after = useStore(route).query.get("after") ?? undefined;
  const live = useLive(() => get("bus/runs", { after }), { on: ["bus.", "agent.state"], inputs: [after] });
  const empty = (
    <Empty icon={MessagesSquare} title="No runs yet">
      A run is a group of agents that can message each other, and you.
    </Empty>
  );
  return (
    <Page title="Bus" actions={may("bus:send") && <NewRun />}>
      <Card flush>
        <PagedTable live={live} after={after} columns={columns} empty={empty} />
      </Card>
    </Page>
  );
}
