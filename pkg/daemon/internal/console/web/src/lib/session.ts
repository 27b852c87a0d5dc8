import type { Schemas } from "./api";

// Storage belongs to one origin, port included, which a cookie does not.
const key = "firefly.session";

export function session(): Schemas["Token"] | undefined {
  return JSON.parse(localStorage.getItem(key) ?? "null") ?? undefined;
}

/** Reports whether the viewer holds any of the scopes. */
export function may(...scopes: string[]): boolean {
  return session()?.scopes?.some((held) => held === "owner" || scopes.includes(held)) ?? false;
}

/** Spends a link's code, and reports whether it was good. */
export async function signIn(code: string): Promise<boolean> {
  const response = await fetch("/console/sign-in", { method: "POST", body: code });
  if (response.ok) {
    localStorage.setItem(key, await response.text());
  }
  return response.ok;
}

export function signOut() {
  localStorage.removeItem(key);
  location.reload();
}
