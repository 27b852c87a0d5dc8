import type { ComponentChildren } from "preact";
import { useEffect } from "preact/hooks";
import { words } from "../lib/format";
import type { Live } from "../lib/live";

interface Titled {
  title: string;
  actions?: ComponentChildren;
  children: ComponentChildren;
}

export function Page({ title, actions, children }: Titled) {
  useEffect(() => {
    document.title = `${title} · Firefly`;
  }, [title]);
  return (
    <>
      <header class="page">
        <h1>{title}</h1>
        <div class="row">{actions}</div>
      </header>
      {children}
    </>
  );
}

export function Card({ title, actions, children }: Titled) {
  return (
    <section class="card">
      <header>
        <h2>{title}</h2>
        <div class="row">{actions}</div>
      </header>
      {children}
    </section>
  );
}

/** Shows a value once it has loaded, under the error of the last load if that failed. */
export function Loaded<T>({ live, children }: { live: Live<T>; children: (value: T) => ComponentChildren }) {
  return (
    <>
      <Problem text={live.error} />
      {live.value === undefined ? !live.error && <p class="loading">Loading…</p> : children(live.value)}
    </>
  );
}

export const Problem = ({ text }: { text?: string }) => (text ? <p class="problem">{text}</p> : null);

const tones: Record<string, string[]> = {
  good: ["succeeded", "ready", "connected", "read", "included", "open", "active"],
  busy: ["running", "working", "launching", "connecting", "on_node", "submitted"],
  held: ["paused", "awaiting_approval", "needs-input", "uncertain", "unknown", "suspended", "denied", "interrupted"],
  bad: ["failed", "timed_out", "disconnected", "not_ready"],
};

export function State({ of }: { of: string }) {
  const tone = Object.keys(tones).find((name) => tones[name]?.includes(of)) ?? "";
  return <span class={`state ${tone}`}>{words(of)}</span>;
}

interface TableProps<T> {
  rows: T[];
  empty: ComponentChildren;
  /** Each column's heading, and its cell. */
  columns: Record<string, (row: T) => ComponentChildren>;
}

export function Table<T extends { id?: string; name?: string }>({ rows, empty, columns }: TableProps<T>) {
  if (rows.length === 0) {
    return <p class="empty">{empty}</p>;
  }
  return (
    <table>
      <thead>
        <tr>
          {Object.keys(columns).map((heading) => (
            <th key={heading}>{heading}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((row) => (
          <tr key={row.id ?? row.name}>
            {Object.entries(columns).map(([heading, cell]) => (
              <td key={heading} data-column={heading}>
                {cell(row)}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

/** Names and values, less those that are empty. */
export function Facts({ of }: { of: Record<string, ComponentChildren> }) {
  return (
    <dl>
      {Object.entries(of)
        .filter(([, value]) => value)
        .map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}
