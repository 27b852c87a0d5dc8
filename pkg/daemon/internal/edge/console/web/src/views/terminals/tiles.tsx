import { Plus, SquareTerminal, X } from "lucide-preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { get, type Schemas } from "../../lib/api";
import { messageOf } from "../../lib/http";
import { all } from "../../lib/lists";
import { useLive } from "../../lib/live";
import { go } from "../../lib/route";
import { Button, IconButton } from "../../ui/button";
import { Card, Page } from "../../ui/layout";
import { Empty, Loaded, Notice } from "../../ui/notice";
import { State } from "../../ui/state";

type Terminal = Schemas["Terminal"];

function LiveScreen({ id }: { id: string }) {
  const element = useRef<HTMLDivElement>(null);
  const [notice, notify] = useState("");
  useEffect(() => {
    const leave = () => element.current?.closest("section")?.querySelector("button")?.focus();
    const attaching = import("./attach").then(
      ({ attach }) => element.current && attach(id, { screen: element.current, notify, leave }),
      (error) => notify(`The terminal did not load, so reload the page. ${messageOf(error)}`),
    );
    return () => void attaching.then((detach) => detach?.());
  }, []);
  return (
    <div class="screen">
      <div ref={element} />
      <Notice alert text={notice} />
    </div>
  );
}

function LastScreen({ id }: { id: string }) {
  const live = useLive(() => get("terminals/{id}", { id }));
  return <Loaded live={live}>{({ screen }) => <pre class="screen">{screen?.trimEnd()}</pre>}</Loaded>;
}

function Tile({ terminal: { id, name, node, state }, close }: { terminal: Terminal; close: () => void }) {
  const actions = (
    <>
      <small>on {node}</small>
      <State of={state} />
      <IconButton label={`Detach ${name}`} icon={X} onClick={close} />
    </>
  );
  return (
    <Card title={name} actions={actions} flush>
      {state === "running" && <LiveScreen id={id} />}
      {(state === "exited" || state === "stopped") && <LastScreen id={id} />}
    </Card>
  );
}

function Tiles({ terminals, ids }: { terminals: Terminal[]; ids: string[] }) {
  const shown = ids.flatMap((id) => terminals.filter((terminal) => terminal.id === id));
  const others = terminals.filter((terminal) => terminal.state === "running" && !shown.includes(terminal));
  const show = (tiles: Terminal[]) => go("terminals", ...tiles.map(({ id }) => id));
  const openers = others.map((other) => (
    <Button key={other.id} label={`Open ${other.name}`} icon={Plus} onClick={() => show([...shown, other])} />
  ));
  return (
    <Page title="Terminals" actions={openers}>
      {shown.length ? (
        <>
          <div class="tiles">
            {shown.map((tile) => (
              <Tile key={tile.id} terminal={tile} close={() => show(shown.filter((other) => other !== tile))} />
            ))}
          </div>
          <small>
            Closing a tile only detaches it: the agent runs on. <kbd>Shift</kbd>
            <kbd>Esc</kbd> takes the keyboard out of a terminal.
          </small>
        </>
      ) : (
        <Card>
          <Empty icon={SquareTerminal} title={others.length ? "No tile is open" : "No agent is running"}>
            {others.length
              ? "Open an agent's terminal above, to watch it and type in it."
              : "Each agent that you launch has a terminal."}
          </Empty>
        </Card>
      )}
    </Page>
  );
}

/** The open tiles are named in the URL. */
export function Terminals({ ids }: { ids: string[] }) {
  const live = useLive(() => all((page) => get("terminals", page)), { on: ["agent.state"] });
  return <Loaded live={live}>{(terminals) => <Tiles terminals={terminals} ids={[...new Set(ids)]} />}</Loaded>;
}
