import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { keepDraft, readDraft } from "../lib/drafts";
import { refreshAll } from "../lib/events";
import { messageOf } from "../lib/http";
import { route } from "../lib/route";
import { Notice } from "./notice";

export interface Fields {
  /** A field's text, which may be empty. */
  text(name: string): string;
  /** A field's text, unless it is empty. */
  optional(name: string): string | undefined;
  checked(name: string): boolean;
  all(name: string): string[];
  /** A field's number, unless it is empty. */
  number(name: string): number | undefined;
  /** It stays the same until the form changes or succeeds, so sending again after a lost reply starts nothing twice. */
  idempotencyKey: string;
}

interface Draft {
  texts: Record<string, string>;
  idempotencyKey: string;
}

const textFields = (form: HTMLFormElement) => [
  ...form.querySelectorAll<HTMLInputElement>("textarea[name], input[name]:not([type=checkbox])"),
];

export const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

const draftOf = (form: HTMLFormElement): Draft => ({
  texts: Object.fromEntries(textFields(form).map(({ name, value }) => [name, value])),
  idempotencyKey: newKey(),
});

const fieldsOf = (data: FormData, idempotencyKey: string): Fields => ({
  idempotencyKey,
  number: (name) => (data.get(name) ? Number(data.get(name)) : undefined),
  text: (name) => String(data.get(name) ?? ""),
  optional: (name) => String(data.get(name) ?? "") || undefined,
  checked: (name) => data.has(name),
  all: (name) => data.getAll(name).map(String),
});

interface FormProps {
  submit: string;
  danger?: boolean;
  run: (fields: Fields) => Promise<unknown>;
  /** Takes what was sent out of the text areas after a success. What was typed survives a failure, and leaving. */
  clear?: boolean;
  /** Tells its draft from those of other forms in the same view, with the same button. */
  draft?: string;
  /** What stands before the submit button. */
  beside?: ComponentChildren;
  children: ComponentChildren;
}

export function Form({ submit, danger, run, clear, draft, beside, children }: FormProps) {
  const [{ busy, error }, setState] = useState({ busy: false, error: "" });
  const element = useRef<HTMLFormElement>(null);
  const place = useRef("");
  useLayoutEffect(() => {
    const form = element.current as HTMLFormElement;
    place.current = JSON.stringify([route.value.parts.slice(0, 2), form.closest("dialog")?.ariaLabel, submit, draft]);
    for (const field of textFields(form)) {
      field.value = readDraft<Draft>(place.current)?.texts[field.name] ?? field.value;
    }
  }, []);

  async function send(form: HTMLFormElement) {
    const sent = { ...draftOf(form), idempotencyKey: readDraft<Draft>(place.current)?.idempotencyKey ?? newKey() };
    keepDraft(place.current, sent);
    setState({ busy: true, error: "" });
    try {
      await run(fieldsOf(new FormData(form), sent.idempotencyKey));
    } catch (error) {
      return setState({ busy: false, error: messageOf(error) });
    }
    for (const area of clear ? form.querySelectorAll("textarea") : []) {
      area.value = area.value.replace(sent.texts[area.name] ?? "", "");
    }
    keepDraft(place.current, clear ? draftOf(form) : undefined);
    setState({ busy: false, error: "" });
    refreshAll();
  }
  return (
    <form
      ref={element}
      onInput={(event) => keepDraft(place.current, draftOf(event.currentTarget))}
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
