import "@xterm/xterm/css/xterm.css";
import "./styles/base.css";
import "./styles/frame.css";
import "./styles/controls.css";
import "./styles/data.css";
import "./styles/views.css";
import "./styles/review.css";
import "./styles/rich.css";
import { render } from "preact";
import { App } from "./frame/app";
import { SignedOut } from "./frame/signed-out";
import { applyTheme } from "./frame/theme";
import { route } from "./lib/route";
import { followOtherTabs, session, signIn } from "./lib/session";
import { toast } from "./ui/toast";

const linkCode = () => (route.value.parts[0] === "sign-in" ? (route.value.parts[1] ?? "") : undefined);

/** Spends the link that the page was opened by, if it was, and says what went wrong. */
async function spendLink(): Promise<string | undefined> {
  const code = linkCode();
  if (code === undefined) {
    return;
  }
  history.replaceState(null, "", "/");
  route.set({ parts: [], query: new URLSearchParams() });
  return signIn(code).then(
    (good) => (good ? undefined : "This link has been used, or has expired"),
    () => "Firefly cannot be reached",
  );
}

applyTheme();
const refusal = await spendLink();
const trouble = session() ? undefined : (refusal ?? "You are signed out");
if (refusal && !trouble) {
  toast(`${refusal}. You are still signed in as before.`);
}
followOtherTabs();
// A link pasted over an open console changes only the hash.
route.watch(() => linkCode() !== undefined && location.reload());
render(trouble ? <SignedOut why={trouble} /> : <App />, document.body);
