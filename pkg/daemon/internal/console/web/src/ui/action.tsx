import type { ComponentChildren } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../lib/api";
import { announce } from "../lib/live";

/** Runs one change at a time, keeps its error, and has the views load afresh after it. */
function useAttempt() {
  const [state, setState] = useState({ busy: false, error: "" });
  const attempt = async (work: () => unknown) => {
    setState({ busy: true, error: "" });
    try {
      await work();
      setState({ busy: false, error: "" });
      announce();
    } catch (error) {
      setState({ busy: false, error: messageOf(error) });
    }
  };
  return { ...state, attempt, dismiss: () => setState({ busy: false, error: "" }) };
}

export function Dialog(props: { title: string; onClose: () => void; children: ComponentChildren }) {
  const dialog = useRef<HTMLDialogElement>(null);
  useEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} aria-label={props.title} onClose={props.onClose}>
      <header>
        <h2>{props.title}</h2>
        <button type="button" onClick={props.onClose}>
          Close
        </button>
      </header>
      {props.children}
    </dialog>
  );
}

/** A button that makes a change. With `ask`, it puts that question first. */
export function Action({ label, ask, run }: { label: string; ask?: string; run: () => unknown }) {
  const { busy, error, attempt, dismiss } = useAttempt();
  const [asking, setAsking] = useState(false);
  const go = () => {
    setAsking(false);
    attempt(run);
  };
  return (
    <>
      <button type="button" disabled={busy} onClick={ask ? () => setAsking(true) : go}>
        {label}
      </button>
      {asking && (
        <Dialog title={`${label}?`} onClose={() => setAsking(false)}>
          <p>{ask}</p>
          <button type="button" class="danger" onClick={go}>
            {label}
          </button>
        </Dialog>
      )}
      {error && (
        <Dialog title={`${label} failed`} onClose={dismiss}>
          <p class="problem">{error}</p>
        </Dialog>
      )}
    </>
  );
}

export interface Fields {
  /** A field's text, or undefined if it is empty. */
  text(name: string): string | undefined;
  all(name: string): string[];
}

interface FormProps {
  submit: string;
  run: (fields: Fields) => unknown;
  /** Empties the fields after a success. What was typed always survives a failure. */
  reset?: boolean;
  children: ComponentChildren;
}

export function Form({ submit, run, reset, children }: FormProps) {
  const { busy, error, attempt } = useAttempt();
  const send = (form: HTMLFormElement) =>
    attempt(async () => {
      const data = new FormData(form);
      await run({
        text: (name) => data.get(name)?.toString() || undefined,
        all: (name) => data.getAll(name).map(String),
      });
      if (reset) {
        form.reset();
      }
    });
  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        if (!busy) {
          send(event.currentTarget);
        }
      }}
      onKeyDown={(event) =>
        event.key === "Enter" && (event.ctrlKey || event.metaKey) && event.currentTarget.requestSubmit()
      }
    >
      {children}
      {error && (
        <p class="problem" role="alert">
          {error}
        </p>
      )}
      <button type="submit" class="primary" disabled={busy}>
        {submit}
      </button>
    </form>
  );
}

/** A button that opens a dialog, whose content is made only then. */
export function Opener(props: {
  label: string;
  primary?: boolean;
  children: (close: () => void) => ComponentChildren;
}) {
  const [open, setOpen] = useState(false);
  return (
    <>
      <button type="button" class={props.primary ? "primary" : ""} onClick={() => setOpen(true)}>
        {props.label}
      </button>
      {open && (
        <Dialog title={props.label} onClose={() => setOpen(false)}>
          {props.children(() => setOpen(false))}
        </Dialog>
      )}
    </>
  );
}

export function Copy({ label, text }: { label: string; text: string }) {
  const [copied, setCopied] = useState("");
  const copy = async () => {
    await navigator.clipboard.writeText(text);
    setCopied(text);
  };
  return <Action label={copied === text ? "Copied" : label} run={copy} />;
}
