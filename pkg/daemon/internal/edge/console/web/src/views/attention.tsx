import {
  Bell,
  Bot,
  CalendarClock,
  ListChecks,
  type LucideIcon,
  MessagesSquare,
  Server,
  Workflow,
  X,
} from "lucide-preact";
import { get, remove } from "../lib/api";
import { attention, hrefOf, nounOf, type Item as Waiting } from "../lib/attention";
import { refreshAll } from "../lib/events";
import { plural } from "../lib/format";
import { messageOf } from "../lib/http";
import { useLive } from "../lib/live";
import { href } from "../lib/route";
import { may } from "../lib/session";
import { useStore } from "../lib/store";
import { IconButton } from "../ui/button";
import { Item, Items } from "../ui/items";
import { Card, Page } from "../ui/layout";
import { Loaded } from "../ui/notice";
import { toast } from "../ui/toast";
import { Approval } from "./jobs/approval";

const icons: Record<string, LucideIcon> = {
  job: ListChecks,
  workflow: Workflow,
  agent: Bot,
  node: Server,
  schedule: CalendarClock,
};
const states: Record<string, string> = { approval: "awaiting_approval", input: "needs-input" };

const dismiss = (id: string) =>
  remove("attention/{id}", { id }).then(refreshAll, (error) => toast(messageOf(error), true));

const drawWaiting = (item: Waiting) => (
  <li key={item.id}>
    <Item
      href={hrefOf(item)}
      icon={icons[nounOf(item) ?? ""] ?? Bell}
      name={item.name}
      state={states[item.kind] ?? item.kind}
    >
      {item.detail ?? item.message}
    </Item>
    {may("owner") && <IconButton label={`Dismiss ${item.name}`} icon={X} onClick={() => dismiss(item.id)} />}
  </li>
);

/** The service's whole list, and then the messages that wait for the user. */
export function AttentionList() {
  const live = useStore(attention);
  const runs = useLive(async () => (may("bus:read") ? (await get("bus/runs")).data : []), { on: ["bus."], rest: 1000 });
  const unread = (runs.value ?? [])
    .filter((run) => run.unread > 0 && run.state !== "archived")
    .map(({ id, name, unread }) => (
      <li key={id}>
        <Item href={href("bus", id)} icon={MessagesSquare} name={name} state="unread">
          {plural(unread, "message")} for you
        </Item>
      </li>
    ));
  return (
    <Card title="Needs attention" flush>
      <Loaded live={live}>
        {(items) => <Items empty="Nothing needs you.">{[...items.map(drawWaiting), ...unread]}</Items>}
      </Loaded>
    </Card>
  );
}

export function AttentionPage() {
  const asking = useStore(attention).value?.filter((item) => item.kind === "approval" && nounOf(item) === "job");
  return (
    <Page title="Attention">
      {asking?.map(({ id, name }) => (
        <Approval key={id} job={id} name={name} />
      ))}
      <AttentionList />
    </Page>
  );
}
