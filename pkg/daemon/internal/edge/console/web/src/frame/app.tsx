import { LogOut, SearchX } from "lucide-preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { post } from "../lib/api";
import { connected, followEvents, refreshAll } from "../lib/events";
import { href, route } from "../lib/route";
import { may, session, signOut } from "../lib/session";
import { useStore } from "../lib/store";
import { Button, IconButton } from "../ui/button";
import { Card, Page } from "../ui/layout";
import { Empty, Notice } from "../ui/notice";
import { Toast } from "../ui/toast";
import { listenForShortcuts, ShortcutHelp } from "./keyboard";
import { ThemeSwitch } from "./theme";
import { offeredViews, pathOf, type View } from "./views";

const mayFollow = () => may("jobs:read", "infer", "workflows:read", "agents:read", "bus:read");

/** Only the owner may revoke a token. Any other is forgotten, and expires. */
function leave() {
  const id = session()?.id;
  Promise.allSettled([id && may("owner") && post("tokens/{id}/revoke", { id })]).then(signOut);
}

function Sidebar({ current }: { current?: View }) {
  const live = useStore(connected);

  return (
    <header class="sidebar">
      <strong class="brand">Firefly</strong>
      <nav aria-label="Views">
        {offeredViews().map((view) => (
          <a key={view.name} href={href(pathOf(view))} aria-current={view === current ? "page" : undefined}>
            <view.icon />
            {view.name}
          </a>
        ))}
      </nav>
      <div class="tools">
        {mayFollow() && <span class={live ? "pulse good" : "pulse bad"}>{live ? "Live" : "Offline"}</span>}
        <ShortcutHelp />
        <ThemeSwitch />
        <IconButton label="Sign out" icon={LogOut} onClick={leave} />
      </div>
    </header>
  );
}

const NotFound = () => (
  <Page title="Not found">
    <Card>
      <Empty icon={SearchX} title="There is no such view">
        Or this sign-in's scopes do not allow it. For all of them, run <code>firefly console</code>
      </Empty>
    </Card>
  </Page>
);

export function App() {
  const [name, ...rest] = useStore(route).parts;
  const live = useStore(connected);
  const main = useRef<HTMLElement>(null);
  const current = name ? offeredViews().find((view) => pathOf(view) === name) : offeredViews()[0];
  useLayoutEffect(() => {
    listenForShortcuts();
    // Tokens and templates have no events, and are changed in another window if not in this one.
    addEventListener("focus", refreshAll);
    if (mayFollow()) {
      followEvents();
    }
  }, []);
  // A new page starts at its top, and so does the keyboard.
  useLayoutEffect(() => {
    scrollTo(0, 0);
    if (name) {
      main.current?.focus({ preventScroll: true });
    }
  }, [name, rest[0]]);
  return (
    <div class="app">
      <div class="skip">
        <Button label="Skip to content" onClick={() => main.current?.focus()} />
      </div>
      <Sidebar current={current} />
      <main ref={main} class="stack" tabIndex={-1}>
        <div class="banner">
          <Notice
            alert
            text={live ? "" : "Disconnected from Firefly, so this page may be out of date. Reconnecting…"}
          />
        </div>
        {current ? current.page(rest) : <NotFound />}
        <Toast />
      </main>
    </div>
  );
}
