import { LogOut, SearchX } from "lucide-preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { get, remove } from "../lib/api";
import { attention } from "../lib/attention";
import { connected, followEvents, refreshAll } from "../lib/events";
import { messageOf } from "../lib/http";
import { all } from "../lib/lists";
import { useLive } from "../lib/live";
import { href, route } from "../lib/route";
import { may, session, signOut } from "../lib/session";
import { useStore } from "../lib/store";
import { Button, IconButton } from "../ui/button";
import { Card, Page } from "../ui/layout";
import { Empty, Notice } from "../ui/notice";
import { Toast, toast } from "../ui/toast";
import { listenForShortcuts, ShortcutHelp } from "./keyboard";
import { ThemeSwitch } from "./theme";
import { offeredViews, pathOf, type View } from "./views";

const mayFollow = () => may("jobs:read", "infer", "workflows:read", "agents:read", "bus:read");

const mayAttend = () => may("jobs:read", "workflows:read", "agents:read", "jobs:approve");

/** The token is kept until it has been revoked, so that the viewer can try again. */
function leave() {
  remove("console/session").then(signOut, (error) =>
    toast(
      `You are still signed in. ${messageOf(error)}\nTry again, or run: firefly token revoke ${session()?.id}`,
      true,
    ),
  );
}

/** Says what a sign-in leaves out, since an empty list would otherwise look like no work. */
function Limits() {
  if (may("owner")) {
    return null;
  }
  return (
    <small class="limits">
      {may("watch")
        ? "You see everyone's work, and cannot act on it."
        : "This view is limited: you see only the jobs and runs that this sign-in has started. To see all, run: firefly console --read-only"}
    </small>
  );
}

function Sidebar({ current }: { current?: View }) {
  const live = useStore(connected);
  const waiting = useStore(attention).value?.length;
  return (
    <header class="sidebar">
      <strong class="brand">Firefly</strong>
      <nav aria-label="Views">
        {offeredViews().map((view) => (
          <a key={view.name} href={href(pathOf(view))} aria-current={view === current ? "page" : undefined}>
            <view.icon />
            {view.name}
            {view.name === "Attention" && Boolean(waiting) && (
              <i class="count" aria-hidden="true" data-count={waiting} />
            )}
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
  const {
    parts: [name, ...rest],
    query,
  } = useStore(route);
  const waiting = useLive(async () => (mayAttend() ? all((page) => get("attention", page)) : []), {
    on: ["attention."],
    rest: 500,
  });
  useLayoutEffect(() => attention.set(waiting), [waiting]);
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
    if (name && !document.activeElement?.closest("main search")) {
      main.current?.focus({ preventScroll: true });
    }
  }, [name, rest[0], query.get("after")]);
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
        <Limits />
        {current ? current.page(rest) : <NotFound />}
        <Toast />
      </main>
    </div>
  );
}
