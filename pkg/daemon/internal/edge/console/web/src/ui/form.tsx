import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { refreshAll } from "../lib/events";
import { messageOf } from "../lib/http";
import { Notice } from "./notice";

export interface Fields {
  /** A field's text, which may be empty. */
  text(name: string): string;
  /** A field's text, unless it is empty. */
  optional(name: string): string | undefined;
  checked(name: string): boolean;
  all(name: string): string[];
}

const fieldsOf = (data: FormData): Fields => ({
  text: (name) => String(data.get(name) ?? ""),
  optional: (name) => String(data.get(name) ?? "") || undefined,
  checked: (name) => data.has(name),
  all: (name) => data.getAll(name).map(String),
});

interface FormProps {
  submit: string;
  danger?: boolean;
  run: (fields: Fields) => Promise<unknown>;
  /** Empties the text areas after a success. What was typed always survives a failure. */
  clear?: boolean;
  /** What stands before the submit button. */
  beside?: ComponentChildren;
  children: ComponentChildren;
}

export function Form({ submit, danger, run, clear, beside, children }: FormProps) {
  const [{ busy, error }, setState] = useState({ busy: false, error: "" });
  async function send(form: HTMLFormElement) {
    setState({ busy: true, error: "" });
    try {
      await run(fieldsOf(new FormData(form)));
    } catch (error) {
      return setState({ busy: false, error: messageOf(error) });
    }
    for (const area of clear ? form.querySelectorAll("textarea") : []) {
      area.value = "";
    }
    setState({ busy: false, error: "" });
    refreshAll();
  }
  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        if (!busy) {
          send(event.currentTarget);
        }
      }}
      onKeyDown={(event) => {
        if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
          event.preventDefault();
          event.currentTarget.requestSubmit();
        }
      }}
    >
      {children}
      <Notice tone="bad" alert text={error} />
      <footer>
        {beside}
        <button type="submit" class={danger ? "danger" : "primary"} aria-disabled={busy}>
          {submit}
        </button>
      </footer>
    </form>
  );
}
