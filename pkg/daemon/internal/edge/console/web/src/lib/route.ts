// A view's URL is #/VIEW/PART…?QUERY, so the daemon serves one page and never sees the rest.

import { Store } from "./store";

export interface Route {
  parts: string[];
  query: URLSearchParams;
}

function decode(part: string): string {
  try {
    return decodeURIComponent(part);
  } catch {
    return part; // A mistyped URL then names nothing.
  }
}

function current(): Route {
  const [path = "", ...query] = location.hash.split("?");
  return { parts: path.split("/").slice(1).map(decode), query: new URLSearchParams(query.join("?")) };
}

export const route = new Store(current());
addEventListener("hashchange", () => route.set(current()));

export const href = (...parts: string[]) => `#/${parts.map(encodeURIComponent).join("/")}`;

export function go(...parts: string[]) {
  location.hash = href(...parts);
}

/** The present URL with some of its query changed. An empty value is left out. */
export function withQuery(changed: Record<string, string>): string {
  const { parts, query } = route.value;
  const kept = Object.entries({ ...Object.fromEntries(query), ...changed }).filter(([, value]) => value);
  return href(...parts) + (kept.length ? `?${new URLSearchParams(kept)}` : "");
}

/** Changes the query without adding a step to the history. */
export function setQuery(changed: Record<string, string>) {
  history.replaceState(null, "", withQuery(changed));
  route.set(current());
}
