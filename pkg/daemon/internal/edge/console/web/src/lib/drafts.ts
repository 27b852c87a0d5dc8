// What has been typed and not yet sent. It lasts as long as the tab.

import { useState } from "preact/hooks";

export const readDraft = <T>(key: string): T | undefined =>
  JSON.parse(sessionStorage.getItem(key) ?? "null") ?? undefined;

export function keepDraft(key: string, value: unknown) {
  try {
    sessionStorage.setItem(key, JSON.stringify(value ?? null));
  } catch {
    // A draft that does not fit is still in its field.
  }
}

/** Like `useState`, for a value that outlasts its view. */
export function useDraft<T>(key: string): [T | undefined, (value: T | undefined) => void] {
  const [value, setValue] = useState(() => readDraft<T>(key));
  return [
    value,
    (next) => {
      keepDraft(key, next);
      setValue(next);
    },
  ];
}
