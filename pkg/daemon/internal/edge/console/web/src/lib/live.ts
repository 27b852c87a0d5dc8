import { useEffect, useState } from "preact/hooks";
import type { Schemas } from "./api";
import { changes } from "./events";

export interface Live<T> {
  value?: T;
  error?: unknown;
  /** Set until the present inputs have been loaded. Meanwhile the value is that of the inputs before. */
  pending: boolean;
}

/** A slow load may `preview` what it has so far, which is shown until its inputs have first been loaded whole. */
type Load<T> = (signal: AbortSignal, preview: (value: T) => void) => Promise<T>;

interface Triggers {
  /** Beginnings of the types of the events that call for another load. */
  on?: string[];
  /** Narrows those events to the ones about one thing. */
  subject?: string;
  inputs?: unknown[];
  /** The least time between two loads that events cause, in milliseconds. */
  rest?: number;
}

/** Loads a value and keeps it current. A burst of events costs one more load, and a slow load earns a longer rest. */
export function useLive<T>(load: Load<T>, triggers: Triggers = {}): Live<T> {
  const { on = [], subject, inputs = [], rest = 200 } = triggers;
  const [live, setLive] = useState<Live<T>>({ pending: true });
  const concerns = (event: Schemas["Event"]) =>
    on.some((topic) => event.type.startsWith(topic)) && (!subject || event.subject === subject);
  useEffect(() => {
    const left = new AbortController();
    let wanted: "now" | "soon" | undefined;
    let loading = false;
    let restUntil = 0;
    let timer: ReturnType<typeof setTimeout> | undefined;

    const preview = (value: T) =>
      setLive((before) => (before.pending && !left.signal.aborted ? { value, pending: true } : before));

    function schedule() {
      clearTimeout(timer);
      if (wanted && !loading) {
        timer = setTimeout(run, wanted === "now" ? 0 : restUntil - Date.now());
      }
    }

    async function run() {
      const start = Date.now();
      [wanted, loading] = [undefined, true];
      const outcome = await load(left.signal, preview).then(
        (value) => ({ value }),
        (error) => ({ error }),
      );
      if (!left.signal.aborted) {
        setLive(({ value }) => ({ value, ...outcome, pending: false }));
        restUntil = Date.now() + Math.max(rest, Date.now() - start);
        loading = false;
        schedule();
      }
    }

    const unwatch = changes.watch((event) => {
      if (!event) {
        wanted = "now";
        schedule();
      } else if (!wanted && concerns(event)) {
        wanted = "soon";
        schedule();
      }
    });
    setLive((before) => ({ ...before, pending: true }));
    run();
    return () => {
      left.abort();
      clearTimeout(timer);
      unwatch();
    };
  }, inputs);
  return live;
}
