import { FileDiff } from "lucide-preact";
import type { Schemas } from "../lib/api";
import { plural } from "../lib/format";
import { Empty, Notice } from "./notice";
import { Windowed } from "./windowed";

interface Line {
  index: number;
  kind: "file" | "hunk" | "added" | "deleted" | "same" | "note";
  text: string;
  /** The line's number in the file: the old one for a deleted line, and otherwise the new one. */
  number?: number;
}

/** Reads a patch in git's format. What stands between a file's first line and its first hunk is mostly left out. */
function parse(patch: string): Line[] {
  const lines: Line[] = [];
  const add = (kind: Line["kind"], text: string, number?: number) =>
    lines.push({ index: lines.length, kind, text, number });
  let at: { old: number; new: number } | undefined;
  for (const text of patch.trimEnd().split("\n")) {
    const hunk = text.match(/^@@ -(\d+)\S* \+(\d+)/);
    if (text.startsWith("diff --git ")) {
      at = undefined;
      add("file", text.replace(/^.*? "?b\/(.*?)"?$/, "$1"));
    } else if (hunk) {
      at = { old: Number(hunk[1]), new: Number(hunk[2]) };
      add("hunk", text);
    } else if (!at || text.startsWith("\\")) {
      if (!/^(index|---|\+\+\+) /.test(text)) {
        add("note", text);
      }
    } else if (text.startsWith("+")) {
      add("added", text, at.new++);
    } else if (text.startsWith("-")) {
      add("deleted", text, at.old++);
    } else {
      at.old++;
      add("same", text, at.new++);
    }
  }
  return lines;
}

export function Diff({ diff: { files, patch, truncated } }: { diff: Schemas["Diff"] }) {
  if (files.length === 0) {
    return <Empty icon={FileDiff} title="Nothing has changed" />;
  }
  const sum = (side: "added" | "deleted") => files.reduce((total, file) => total + file[side], 0);
  return (
    <div class="diff">
      <p class="row">
        {plural(files.length, "file")} changed
        <span class="good">+{sum("added")}</span>
        <span class="bad">−{sum("deleted")}</span>
      </p>
      <Windowed label="Patch" items={parse(patch)} estimate={20}>
        {({ index, kind, text, number }) => (
          <div key={index} class={`line ${kind}`} data-number={number}>
            {text}
          </div>
        )}
      </Windowed>
      <Notice text={truncated ? "The rest of the change is too long to show." : ""} />
    </div>
  );
}
