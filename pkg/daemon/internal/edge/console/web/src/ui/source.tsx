import { useEffect, useId, useRef } from "preact/hooks";
import { Notice } from "./notice";

export interface Fault {
  line: number;
  message: string;
}

/** Placeholders, table headers and keys. With the one group, `split` puts them at the odd places. */
const notable = /(\{\{[^{}]*\}\}|^\[\[?\w+\]\]?|^\w+(?= *=))/;

const highlighted = (line: string) =>
  line.split(notable).map((part, index) =>
    index % 2 ? (
      <span key={index} class={part.startsWith("{{") ? "held" : "busy"}>
        {part}
      </span>
    ) : (
      part
    ),
  );

/**
 * An editor with line numbers, which marks the line of a fault. It is a text area with invisible letters over a
 * drawn copy of them, so typing, selection and undo are the browser's own. Without `onInput` it only shows.
 */
export function Source({ text, fault, onInput }: { text: string; fault?: Fault; onInput?: (text: string) => void }) {
  const area = useRef<HTMLTextAreaElement>(null);
  const faultId = useId();
  const lines = text.split("\n");
  const faulty = fault && Math.min(fault.line, lines.length);
  useEffect(() => {
    if (faulty) {
      const end = lines.slice(0, faulty).join("\n").length;
      area.current?.setSelectionRange(end, end);
      area.current?.focus();
    }
  }, [fault]);
  return (
    <>
      <div class="source">
        <div>
          {lines.map((line, index) => (
            <div key={index} class={index + 1 === faulty ? "line faulty" : "line"} data-number={index + 1}>
              <span aria-hidden="true">{highlighted(line)}</span>
            </div>
          ))}
        </div>
        <textarea
          ref={area}
          aria-label="Source"
          aria-invalid={Boolean(fault)}
          aria-describedby={fault && faultId}
          spellcheck={false}
          autocapitalize="off"
          readOnly={!onInput}
          value={text}
          onInput={(event) => onInput?.(event.currentTarget.value)}
        />
      </div>
      <div id={faultId}>
        <Notice tone="bad" alert text={fault && `Line ${faulty}: ${fault.message}`} />
      </div>
    </>
  );
}
