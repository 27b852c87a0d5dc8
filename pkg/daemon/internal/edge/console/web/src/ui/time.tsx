import { fullTime, relative, second } from "../lib/format";
import { Store, useStore } from "../lib/store";

/** Moves on now and then, so that what is drawn from the present time stays true. */
export const tick = new Store(0);
setInterval(() => tick.set(tick.value + 1), 15 * second);

export function Time({ at }: { at?: string }) {
  useStore(tick);
  return at ? (
    <time dateTime={at} title={fullTime(at)}>
      {relative(at)}
    </time>
  ) : null;
}
