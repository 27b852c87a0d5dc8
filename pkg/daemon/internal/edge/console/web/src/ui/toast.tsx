import { X } from "lucide-preact";
import { connected } from "../lib/events";
import { Unreachable } from "../lib/http";
import { Store, useStore } from "../lib/store";
import { IconButton } from "./button";

const shown = new Store<{ text: string; failed: boolean } | undefined>(undefined);
const newsLife = 6000;

connected.watch((live) => live && shown.value?.text === new Unreachable().message && shown.set(undefined));

/** Tells the outcome of an action. A failure stays until it is dismissed. */
export function toast(text: string, failed = false) {
  const mine = { text, failed };
  shown.set(mine);
  setTimeout(() => !failed && shown.value === mine && shown.set(undefined), newsLife);
}

export function Toast() {
  const news = useStore(shown);
  return (
    <div role="status">
      {news && (
        <div class={news.failed ? "toast bad" : "toast good"}>
          <p class="text">{news.text}</p>
          <IconButton label="Dismiss" icon={X} onClick={() => shown.set(undefined)} />
        </div>
      )}
    </div>
  );
}
