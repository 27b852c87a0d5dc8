import type { Schemas } from "./api";
import type { Live } from "./live";
import { href } from "./route";
import { Store } from "./store";

export type Item = Schemas["AttentionItem"];

/** The service's list. The frame keeps it current, since every tab's title has its count. */
export const attention = new Store<Live<Item[]>>({ pending: true });

/** What an item is about, as its command says: job, workflow, agent and so on. */
export const nounOf = ({ id, command }: Item) => (id.includes(":") ? id.split(":")[0] : command.split(" ")[1]);

export function hrefOf(item: Item): string {
  if (item.kind === "unmerged") {
    return href("review", item.id);
  }
  const noun = nounOf(item);
  return (
    { node: href("nodes"), provider: href("overview"), schedule: href("schedules") }[noun ?? ""] ??
    href(`${noun}s`, item.id)
  );
}
