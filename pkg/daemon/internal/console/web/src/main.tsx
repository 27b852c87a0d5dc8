import "@xterm/xterm/css/xterm.css";
import "./style.css";
import { render } from "preact";
import { App } from "./app";
import { session, signIn } from "./lib/session";

function SignedOut({ spent }: { spent: boolean }) {
  return (
    <main class="card welcome">
      <strong class="brand">Firefly</strong>
      <h1>{spent ? "This link has been used, or has expired" : "You are signed out"}</h1>
      <p>To sign in, run this in a terminal:</p>
      <pre>firefly console</pre>
    </main>
  );
}

const linkCode = () => location.hash.match(/^#\/sign-in\/(\w+)$/)?.[1];

// A link pasted over an open console changes only the hash.
addEventListener("hashchange", () => linkCode() && location.reload());

const code = linkCode();
if (code) {
  history.replaceState(null, "", "/");
}
const spent = code !== undefined && !(await signIn(code));
render(session() && !spent ? <App /> : <SignedOut spent={spent} />, document.body);
