import { useState } from "preact/hooks";
import { count } from "../lib/format";

export interface Bar {
  label: string;
  value: number;
}

/** Bars over time, with their sum, or the value of the one that is pointed at. */
export function Chart({ title, period, bars }: { title: string; period: string; bars: Bar[] }) {
  const [pointedAt, point] = useState(-1);
  const pointed = bars[pointedAt];
  const peak = Math.max(...bars.map(({ value }) => value));
  return (
    <section class="card chart" aria-label={title}>
      <div class="spread">
        <h2>{title}</h2>
        <small>{pointed?.label ?? period}</small>
      </div>
      <strong class="figure">{count(pointed?.value ?? bars.reduce((sum, { value }) => sum + value, 0))}</strong>
      <div class="bars" role="img" aria-label={`At most ${count(peak)} in one bar`} onPointerLeave={() => point(-1)}>
        {bars.map(({ value }, bar) => (
          <div key={bar} onPointerEnter={() => point(bar)}>
            <div class={value ? undefined : "none"} style={{ height: `${(100 * value) / (peak || 1)}%` }} />
          </div>
        ))}
      </div>
      <small class="spread">
        <span>{bars[0]?.label}</span>
        <span>now</span>
      </small>
    </section>
  );
}
