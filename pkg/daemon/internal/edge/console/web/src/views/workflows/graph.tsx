import type { Schemas } from "../../lib/api";
import { words } from "../../lib/format";
import { toneOf } from "../../ui/state";

type Run = Schemas["Workflow"];
type Step = Schemas["WorkflowStep"];

const [width, height, gap, margin] = [170, 46, 26, 30];
const longestName = 22;

export const itemsOf = (run: Run, step: Step) =>
  run.items?.filter((item) => item.step === step.id && (item.round ?? 0) === (step.round ?? 0)) ?? [];

/** Puts each step one row below the lowest of those that it needs, which all come before it. */
function layOut(steps: Step[]) {
  const rows: Step[][] = [];
  const needs = new Map(
    steps.map((step, index) => [
      step,
      step.flow?.needs ?? steps.slice(Math.max(0, index - 1), index).map(({ id }) => id),
    ]),
  );
  for (const step of steps) {
    const row = rows.findLastIndex((above) => above.some(({ id }) => needs.get(step)?.includes(id))) + 1;
    rows[row] = [...(rows[row] ?? []), step];
  }
  const columns = Math.max(...rows.map((row) => row.length));
  const nodes = rows.flatMap((row, depth) =>
    row.map((step, column) => ({
      step,
      needs: needs.get(step) ?? [],
      x: margin + (column + (columns - row.length) / 2) * (width + gap),
      y: 2 + depth * (height + gap),
    })),
  );
  return { nodes, size: [columns * (width + gap) - gap + 2 * margin, rows.length * (height + gap) - gap + 4] };
}

function caption(run: Run, step: Step): string {
  const items = itemsOf(run, step);
  const failed = items.filter(({ state }) => state === "failed").length;
  const progress = `${items.filter(({ state }) => state === "succeeded").length} of ${items.length}${failed ? `, ${failed} failed` : ""}`;
  return [items.length ? progress : words(step.state), step.round && `round ${step.round}`].filter(Boolean).join(" · ");
}

/** The run's steps and what each waits for. A dashed line leads back to the start of a loop. */
export function Graph({ run }: { run: Run }) {
  const { nodes, size } = layOut(run.steps);
  const named = (...ids: (string | undefined)[]) => nodes.filter(({ step }) => ids.includes(step.id));
  return (
    <svg
      class="graph"
      role="img"
      aria-label="Graph of the steps"
      viewBox={`0 0 ${size.join(" ")}`}
      style={{ maxWidth: `${size[0]}px` }}
    >
      {nodes.map(({ step, needs, x, y }) => [
        named(...needs).map((from) => (
          <path
            key={from.step.id}
            d={`M${from.x + width / 2},${from.y + height} C${from.x + width / 2},${y} ${x + width / 2},${y - gap} ${x + width / 2},${y}`}
          />
        )),
        named(step.flow?.repeat?.from).map((to) => (
          <path
            key="loop"
            class="loop"
            d={`M${x + width},${y + height - 10} h${gap / 2} V${to.y + 10} H${to.x + width}`}
          />
        )),
      ])}
      {nodes.map(({ step, x, y }) => (
        <g key={step.id} class={toneOf(step.state)} transform={`translate(${x} ${y})`}>
          <rect width={width} height={height} rx={8} />
          <text x={12} y={19}>
            {step.id.slice(0, longestName)}
          </text>
          <text x={12} y={36}>
            {caption(run, step)}
          </text>
        </g>
      ))}
    </svg>
  );
}
