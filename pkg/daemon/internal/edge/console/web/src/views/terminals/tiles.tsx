import { Plus, SquareTerminal, X } from "lucide-preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { get, type Schemas } from "../../lib/api";
import { keepDraft, readDraft } from "../../lib/drafts";
import { messageOf } from "../../lib/http";
import { all } from "../../lib/lists";
import { useLive } from "../../lib/live";
import { go } from "../../lib/route";
import { may } from "../../lib/session";
import { Store, useStore } from "../../lib/store";
import { Button, IconButton } from "../../ui/button";
import { Card, Page } from "../../ui/layout";
import { Empty, Loaded, Notice } from "../../ui/notice";
import { State } from "../../ui/state";

type Terminal = Schemas["Terminal"];

function LiveScreen({ id, lost }: { id: string; lost: () => void }) {
  const element = useRef<HTMLDivElement>(null);
  const [notice, notify] = useState("");
  useEffect(() => {
    const leave = () => element.current?.closest("section")?.querySelector("button")?.focus();
    const attaching = import("./attach").then(
      ({ attach }) => element.current && attach(id, { screen: element.current, notify, lost, leave }),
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

function Tile({ terminal: { id, agent_id, name, node, state }, close }: { terminal: Terminal; close: () => void }) {
  const [{ tries, lost }, setLink] = useState({ tries: 0, lost: false });
  const { value: agent } = useLive(
    async () => (may("agents:read") ? get("agents/{id}", { id: agent_id }) : undefined),
    { on: ["agent.state"], subject: agent_id },
  );
  const waits = state === "running" && agent?.activity === "needs-input";
  const actions = (
    <>
      <small>on {node}</small>
      <State of={waits ? "needs-input" : agent?.crashed ? "crashed" : state} />
      {lost && state === "running" && (
        <Button label="Reconnect" onClick={() => setLink({ tries: tries + 1, lost: false })} />
      )}
      <IconButton label={`Detach ${name}`} icon={X} onClick={close} />
    </>
  );
  return (
    <Card title={name} actions={actions} flush>
      {state === "running" && (
        <LiveScreen key={tries} id={id} lost={() => setLink((link) => ({ ...link, lost: link.tries === tries }))} />
      )}
      {(state === "exited" || state === "stopped") && <LastScreen id={id} />}
    </Card>
  );
}

/** Closing the last tile may leave the URL as it is. */
const changed = new Store(0);

function remember(ids: string[]) {
  keepDraft("tiles", ids);
  go("terminals", ...ids);
  changed.set(changed.value + 1);
}

function Tiles({ terminals, ids }: { terminals: Terminal[]; ids: string[] }) {
  const shown = ids.flatMap((id) => terminals.filter((terminal) => terminal.id === id));
  const others = terminals.filter((terminal) => terminal.state === "running" && !shown.includes(terminal));
  const show = (tiles: Terminal[]) => remember(tiles.map(({ id }) => id));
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

/** The open tiles are named in the URL. One that names none stands for those that were open last. */
export function Terminals({ named }: { named: string[] }) {
  useStore(changed);
  const ids = named.length ? named : (readDraft<string[]>("tiles") ?? []);
  useEffect(() => void (named.length && keepDraft("tiles", named)), [named.join()]);
  const live = useLive(() => all((page) => get("terminals", page)), { on: ["agent.state"] });
  return <Loaded live={live}>{(terminals) => <Tiles terminals={terminals} ids={[...new Set(ids)]} />}</Loaded>;
}
