import { useLayoutEffect, useState } from "preact/hooks";

/** A value that outlives the components which show it. */
export class Store<T> {
  readonly #watchers = new Set<(value: T) => void>();

  constructor(public value: T) {}

  set(value: T) {
    this.value = value;
    for (const watcher of this.#watchers) {
      watcher(value);
    }
  }

  watch(watcher: (value: T) => void): () => void {
    this.#watchers.add(watcher);
    return () => this.#watchers.delete(watcher);
  }
}

export function useStore<T>(store: Store<T>): T {
  const [, redraw] = useState(store.value);
  useLayoutEffect(() => store.watch(redraw), [store]);
  return store.value;
}
