import { useEffect, useRef, useState } from "preact/hooks";
import { getAll, messageOf, type Schemas } from "../lib/api";
import { useLive } from "../lib/live";
import { Card, Loaded, Page, Problem } from "../ui/layout";

type Terminal = Schemas["Terminal"];

function Tile({ terminal, close }: { terminal: Terminal; close: () => void }) {
  const screen = useRef<HTMLDivElement>(null);
  const [notice, notify] = useState("");
  useEffect(() => {
    const attaching = import("../lib/attach").then(
      ({ attach }) => screen.current && attach(terminal.id, screen.current, notify),
      (error) => notify(messageOf(error)),
    );
    return () => void attaching.then((detach) => detach?.());
  }, [terminal.id]);
  const detach = (
    <button type="button" onClick={close}>
      Detach
    </button>
  );
  return (
    <Card title={`${terminal.name} on ${terminal.node}`} actions={detach}>
      <Problem text={notice} />
      <div class="screen">
        <div ref={screen} />
      </div>
    </Card>
  );
}

/** The open tiles are named in the URL, between commas. */
export function Terminals({ id }: { id: string }) {
  const live = useLive(() => getAll<Terminal>("terminals"), ["agent"]);
  const open = id.split(",").filter(Boolean);
  const show = (ids: string[]) => {
    location.hash = `/terminals/${ids.join(",")}`;
  };
  const closed = live.value?.filter((terminal) => terminal.state === "running" && !open.includes(terminal.id));
  const openers = closed?.map((terminal) => (
    <button key={terminal.id} type="button" onClick={() => show([...open, terminal.id])}>
      Open {terminal.name}
    </button>
  ));
  return (
    <Page title="Terminals" actions={openers}>
      <p class={open.length ? "faint" : "card empty"}>
        {open.length || closed?.length
          ? "Detaching leaves the agent running. Shift+Esc moves the keyboard out of a terminal."
          : "No agent is running. Launch one under Agents."}
      </p>
      <Loaded live={live}>
        {(terminals) => (
          <div class="grid wide">
            {terminals
              .filter((terminal) => open.includes(terminal.id))
              .map((terminal) => (
                <Tile
                  key={terminal.id}
                  terminal={terminal}
                  close={() => show(open.filter((other) => other !== terminal.id))}
                />
              ))}
          </div>
        )}
      </Loaded>
    </Page>
  );
}
