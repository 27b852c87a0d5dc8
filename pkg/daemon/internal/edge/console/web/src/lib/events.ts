import { openEvents, type Schemas } from "./api";
import { serverEvents } from "./http";
import { Store } from "./store";

/** The latest event. It is set to nothing when anything at all may have changed. */
export const changes = new Store<Schemas["Event"] | undefined>(undefined);

export const connected = new Store(true);

export const refreshAll = () => changes.set(undefined);

const hidden = Symbol("the tab is hidden");
const reconnectDelay = 1000;
/** The service sends a keepalive every 15 seconds. A dead tunnel sends nothing, not even an end. */
const longestSilence = 40_000;

async function listen(stop: AbortController) {
  const expect = () => setTimeout(() => stop.abort(), longestSilence);
  let deadline = expect();
  const heard = () => {
    clearTimeout(deadline);
    deadline = expect();
  };
  const stream = await openEvents(stop.signal);
  connected.set(true);
  refreshAll();
  for await (const event of serverEvents<Schemas["Event"]>(stream, heard)) {
    changes.set(event);
  }
}

/**
 * Follows the event stream for as long as the page is open. Each connection starts from the present and has every
 * view load afresh, so neither an expired cursor nor a restart can leave a gap.
 *
 * A hidden tab lets go of its stream, since a browser allows all its tabs only six connections to one host.
 */
export async function followEvents() {
  let stop = new AbortController();
  document.addEventListener("visibilitychange", () => document.hidden && stop.abort(hidden));
  for (;;) {
    if (document.hidden) {
      await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
    }
    stop = new AbortController();
    await listen(stop).catch(() => {}); // Whatever the cause, the banner shows and the next try follows.
    if (stop.signal.reason !== hidden) {
      connected.set(false);
      await new Promise((resolve) => setTimeout(resolve, reconnectDelay));
    }
  }
}
