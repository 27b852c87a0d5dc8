import { Keyboard } from "lucide-preact";
import { useState } from "preact/hooks";
import { go } from "../lib/route";
import { IconButton } from "../ui/button";
import { Dialog } from "../ui/dialog";
import { offeredViews, pathOf } from "./views";

function moveInList(step: number) {
  const links = [...document.querySelectorAll<HTMLElement>("main .name a, main .items a, main .call > button")];
  const at = links.indexOf(document.activeElement as HTMLElement);
  links[Math.max(0, at + step)]?.focus();
}

/** Acts on a key, given the one before it. A control names the key that reaches it in `data-key`. */
function act(key: string, before: string): boolean {
  const view = before === "g" && offeredViews().find((view) => view.key === key);
  const control = document.querySelector<HTMLElement>(`[data-key="${CSS.escape(key)}"]`);
  if (view) {
    go(pathOf(view));
  } else if (key === "j" || key === "k") {
    moveInList(key === "j" ? 1 : -1);
  } else if (control) {
    control.focus();
    control.click();
  } else {
    return false;
  }
  return true;
}

export function listenForShortcuts() {
  let before = "";
  addEventListener("keydown", (event) => {
    const typing = (event.target as Element).closest("input:not([type=checkbox]), textarea, select, dialog");
    if (!typing && !event.ctrlKey && !event.metaKey && !event.altKey && act(event.key, before)) {
      event.preventDefault();
    }
    before = typing ? "" : event.key;
  });
}

function Keys({ title, of }: { title: string; of: string[][] }) {
  return (
    <div>
      <h3>{title}</h3>
      {of.map(([meaning, ...keys]) => (
        <p key={meaning} class="spread">
          {meaning}
          <span>
            {keys.map((key) => (
              <kbd key={key}>{key}</kbd>
            ))}
          </span>
        </p>
      ))}
    </div>
  );
}

const everywhere = [
  ["Next in a list", "j"],
  ["Previous in a list", "k"],
  ["Search", "/"],
  ["New", "n"],
  ["Land the work in review", "l"],
  ["Open its pull request", "p"],
  ["Discard it", "d"],
  ["Next work to review", "]"],
  ["Submit a form", "Ctrl", "Enter"],
  ["Close a dialog", "Esc"],
  ["Leave a terminal", "Shift", "Esc"],
  ["This list", "?"],
];

export function ShortcutHelp() {
  const [open, setOpen] = useState(false);
  return (
    <>
      <IconButton label="Keyboard shortcuts" icon={Keyboard} shortcut="?" onClick={() => setOpen(true)} />
      {open && (
        <Dialog title="Keyboard shortcuts" onClose={() => setOpen(false)}>
          <div class="shortcuts">
            <Keys title="Go to" of={offeredViews().map((view) => [view.name, "g", view.key])} />
            <Keys title="In a view" of={everywhere} />
          </div>
        </Dialog>
      )}
    </>
  );
}
