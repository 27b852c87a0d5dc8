import type { FunctionComponent } from "preact";
import { useEffect, useState } from "preact/hooks";
import { post } from "./lib/api";
import { follow } from "./lib/live";
import { may, session, signOut } from "./lib/session";
import { Action } from "./ui/action";
import { Page } from "./ui/layout";
import { Agents, AgentView } from "./views/agents";
import { Bus, RunView } from "./views/bus";
import { JobView } from "./views/job";
import { Jobs } from "./views/jobs";
import { Nodes } from "./views/nodes";
import { Overview } from "./views/overview";
import { Playground } from "./views/playground";
import { Terminals } from "./views/terminals";
import { Tokens } from "./views/tokens";
import { Workflows, WorkflowView } from "./views/workflows";

interface View {
  name: string;
  /** The viewer needs one of these. */
  scopes: string[];
  /** The page at #/NAME, and the one at #/NAME/ID. */
  all: FunctionComponent<{ id: string }>;
  one?: FunctionComponent<{ id: string }>;
}

const readers = ["jobs:read", "workflows:read", "agents:read"];

const views: View[] = [
  { name: "Overview", scopes: readers, all: Overview },
  { name: "Playground", scopes: ["infer"], all: Playground },
  { name: "Jobs", scopes: ["jobs:read", "infer"], all: Jobs, one: JobView },
  { name: "Workflows", scopes: ["workflows:read"], all: Workflows, one: WorkflowView },
  { name: "Agents", scopes: ["agents:read"], all: Agents, one: AgentView },
  { name: "Terminals", scopes: ["terminals:execute"], all: Terminals },
  { name: "Bus", scopes: ["bus:read"], all: Bus, one: RunView },
  { name: "Nodes", scopes: readers, all: Nodes },
  { name: "Tokens", scopes: ["owner"], all: Tokens },
];

function useRoute() {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => addEventListener("hashchange", () => setHash(location.hash)), []);
  const [, name = "", id = ""] = hash.split("/");
  // The ID goes into a request's path, where a link from elsewhere must not steer it.
  return { name, id: id.replaceAll(/[^\w,-]/g, "") };
}

async function leave() {
  if (may("owner")) {
    await post(`tokens/${session()?.id}/revoke`);
  }
  signOut();
}

export function App() {
  const { name, id } = useRoute();
  const [connected, setConnected] = useState(true);
  useEffect(() => void (may(...readers, "infer", "bus:read") && follow(setConnected)), []);
  const offered = views.filter((view) => may(...view.scopes));
  const current = name ? offered.find((view) => view.name.toLowerCase() === name) : offered[0];
  const One = id ? current?.one : undefined;
  return (
    <div class="app">
      <nav aria-label="Views">
        <strong class="brand">Firefly</strong>
        {offered.map((view) => (
          <a key={view.name} href={`#/${view.name.toLowerCase()}`} aria-current={view === current ? "page" : undefined}>
            {view.name}
          </a>
        ))}
        <Action label="Sign out" run={leave} />
      </nav>
      <main>
        {!connected && (
          <p class="problem" role="alert">
            Disconnected from Firefly, so this page may be out of date. Reconnecting…
          </p>
        )}
        {One ? <One key={id} id={id} /> : current && <current.all id={id} />}
        {!current && <Page title="Not found">There is no such view, or this sign-in's scopes do not allow it.</Page>}
      </main>
    </div>
  );
}
