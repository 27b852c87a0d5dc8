import { CircleAlert, type LucideIcon } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { messageOf, Unreachable } from "../lib/http";
import type { Live } from "../lib/live";

/** A warning or an error. Without text it shows nothing. */
export function Notice({ text, tone = "held", alert }: { text?: string; tone?: "held" | "bad"; alert?: boolean }) {
  return text ? (
    <div class={`notice ${tone}`} role={alert ? "alert" : undefined}>
      <CircleAlert />
      <p class="text">{text}</p>
    </div>
  ) : null;
}

/** Stands where there is nothing to show, and says what to do about that. */
export function Empty(props: { icon?: LucideIcon; title: string; children?: ComponentChildren }) {
  return (
    <div class="empty">
      {props.icon && <props.icon />}
      <strong>{props.title}</strong>
      {props.children && <p>{props.children}</p>}
    </div>
  );
}

/** Shows a value once it has loaded, under the error of the last load if that failed. */
export function Loaded<T>({ live, children }: { live: Live<T>; children: (value: T) => ComponentChildren }) {
  const { value, error } = live;
  const bannerSaysSo = error instanceof Unreachable && value !== undefined;
  return (
    <>
      {error && !bannerSaysSo ? <Notice tone="bad" alert text={messageOf(error)} /> : null}
      {value === undefined ? !error && <p class="loading">Loading…</p> : children(value)}
    </>
  );
}
