import type { Schemas } from "./api";

export interface Line {
  kind: "hunk" | "added" | "deleted" | "same" | "note";
  text: string;
  /** Its numbers before and after the change. */
  old?: number;
  new?: number;
}

type FileChange = Schemas["FileChange"];

export interface FilePatch extends FileChange {
  /** It changes whenever the file does. */
  version: string;
  lines: Line[];
}

export const sizeOf = (files: FileChange[]): Schemas["ChangeSize"] => ({
  files: files.length,
  added: files.reduce((total, file) => total + file.added, 0),
  deleted: files.reduce((total, file) => total + file.deleted, 0),
});

/** Reads a patch in git's format. Names come from the list of files, which is in the same order, since a heading is ambiguous. */
export function parsePatch({ files, patch }: Schemas["Diff"]): FilePatch[] {
  const parsed = files.map((file): FilePatch => ({ ...file, version: "", lines: [] }));
  let [index, heading] = [-1, ""];
  let at: { old: number; new: number } | undefined;
  for (const text of patch.replace(/\n$/, "").split("\n")) {
    const file = parsed[index];
    const hunk = text.startsWith("@@") && text.match(/^@@ -(\d+)\S* \+(\d+)/);
    if (text.startsWith("diff --git ")) {
      index += Number(text !== heading); // A file that became a link has two parts.
      [heading, at] = [text, undefined];
    } else if (hunk) {
      at = { old: Number(hunk[1]), new: Number(hunk[2]) };
      file?.lines.push({ kind: "hunk", text });
    } else if (at && !text.startsWith("\\")) {
      const kind = text[0] === "+" ? "added" : text[0] === "-" ? "deleted" : "same";
      file?.lines.push({
        kind,
        text: text.slice(1),
        old: kind === "added" ? undefined : at.old++,
        new: kind === "deleted" ? undefined : at.new++,
      });
    } else if (file && text.startsWith("index ")) {
      file.version = text;
    } else if (!/^(---|\+\+\+) /.test(text)) {
      file?.lines.push({ kind: "note", text });
    }
  }
  return parsed;
}

/** Puts each deleted line beside the line that replaced it. */
export function paired(lines: Line[]): (Line | undefined)[][] {
  const pairs: (Line | undefined)[][] = [];
  let unmatched = 0;
  for (const line of lines) {
    const waiting = line.kind === "added" && pairs[pairs.length - unmatched];
    if (waiting) {
      waiting[1] = line;
      unmatched--;
    } else {
      pairs.push(
        { deleted: [line, undefined], added: [undefined, line], same: [line, line], hunk: [line], note: [line] }[
          line.kind
        ],
      );
      unmatched = line.kind === "deleted" ? unmatched + 1 : 0;
    }
  }
  return pairs;
}
