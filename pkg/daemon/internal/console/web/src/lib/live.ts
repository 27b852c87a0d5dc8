import { useEffect, useState } from "preact/hooks";
import { messageOf, request, type Schemas, serverEvents } from "./api";

/** A listener is called with no event when anything at all may have changed. */
type Listener = (event?: Schemas["Event"]) => void;

const listeners = new Set<Listener>();
const reconnectDelay = 1000;

export const sleep = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));

export function listen(listener: Listener): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export function announce(event?: Schemas["Event"]) {
  for (const listener of listeners) {
    listener(event);
  }
}

/**
 * Follows the event stream for as long as the page is open. Each connection starts from the present and has every
 * view load afresh, so neither an expired cursor nor a restart can leave a gap.
 */
export async function follow(setConnected: (connected: boolean) => void) {
  for (;;) {
    try {
      const stream = await request("GET", "events");
      setConnected(true);
      announce();
      for await (const event of serverEvents<Schemas["Event"]>(stream)) {
        announce(event);
      }
    } catch {
      // The banner says so, and the next try follows.
    }
    setConnected(false);
    await sleep(reconnectDelay);
  }
}

export interface Live<T> {
  value?: T;
  error?: string;
}

/**
 * Loads a value, and again after each event whose type starts with one of the topics. Loads are at least `pause`
 * milliseconds apart, so a burst of events costs one more.
 */
export function useLive<T>(load: () => Promise<T>, topics: string[], inputs: unknown[] = [], pause = 250): Live<T> {
  const [live, setLive] = useState<Live<T>>({});
  useEffect(() => {
    const state = { mounted: true, loading: false, stale: false };
    const refresh = async () => {
      state.stale = true;
      if (state.loading) {
        return;
      }
      for (state.loading = true; state.stale && state.mounted; await sleep(pause)) {
        state.stale = false;
        await load().then(
          (value) => state.mounted && setLive({ value }),
          (error) => state.mounted && setLive(({ value }) => ({ value, error: messageOf(error) })),
        );
      }
      state.loading = false;
    };
    const stop = listen((event) => (!event || topics.some((topic) => event.type.startsWith(topic))) && refresh());
    refresh();
    return () => {
      state.mounted = false;
      stop();
    };
  }, inputs);
  return live;
}
