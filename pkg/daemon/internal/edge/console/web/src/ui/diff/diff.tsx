import { Columns2, FileDiff, Rows2 } from "lucide-preact";
import { useMemo, useState } from "preact/hooks";
import type { Schemas } from "../../lib/api";
import { useDraft } from "../../lib/drafts";
import { plural } from "../../lib/format";
import { type FilePatch, type Line, paired, parsePatch, sizeOf } from "../../lib/patch";
import { Button } from "../button";
import { Empty, Notice } from "../notice";
import { Coloured } from "../rich";
import { Windowed } from "../windowed";
import { type Comments, commented, placeOf, SendComments } from "./comments";
import { FileTree } from "./tree";

/** A file's heading, or else one line or two side by side. */
interface Row {
  index: number;
  file: FilePatch;
  lines?: (Line | undefined)[];
}

function rowsOf(files: FilePatch[], sideBySide: boolean, isRead: (file: FilePatch) => boolean): Row[] {
  const rows: Row[] = [];
  for (const file of files) {
    rows.push({ index: rows.length, file });
    for (const lines of isRead(file) ? [] : sideBySide ? paired(file.lines) : file.lines.map((line) => [line])) {
      rows.push({ index: rows.length, file, lines });
    }
  }
  return rows;
}

export const Size = ({ added, deleted }: { added: number; deleted: number }) => (
  <span>
    <span class="good">+{added}</span> <span class="bad">−{deleted}</span>
  </span>
);

function Code({ file, line, number, comment }: { file: FilePatch; line: Line; number?: number; comment?: () => void }) {
  return (
    <div class={`line ${line.kind}`} data-number={comment ? undefined : number}>
      {number && comment && (
        <button type="button" aria-label={`Comment on ${placeOf(file, line)}`} data-number={number} onClick={comment} />
      )}
      {number ? <Coloured text={line.text} language={file.path.split(/[./]/).at(-1) ?? ""} /> : line.text}
    </div>
  );
}

interface DiffProps {
  /** That of the work, under which the comments and the marks are kept. */
  id: string;
  diff: Schemas["Diff"];
  /** Set for a job that can take a follow-up. */
  commentable?: boolean;
}

export function Diff({ id, diff, commentable }: DiffProps) {
  const [sideBySide = false, setSideBySide] = useDraft<boolean>("side by side");
  const [read, setRead] = useDraft<Record<string, string | undefined>>(`read ${id}`);
  const [comments, setComments] = useDraft<Comments>(`comments ${id}`);
  const [jump, setJump] = useState<{ index: number }>();
  const [opened, setOpened] = useState("");
  const isRead = (file: FilePatch) => read?.[file.path] === file.version;
  const files = useMemo(() => parsePatch(diff), [diff.patch]);
  const rows = useMemo(() => rowsOf(files, sideBySide, isRead), [files, sideBySide, read]);
  if (files.length === 0) {
    return <Empty icon={FileDiff} title="Nothing has changed" />;
  }

  const heading = (file: FilePatch) => (
    <div class="file spread">
      <code class="text">{file.from ? `${file.from} → ${file.path}` : file.path}</code>
      <label class="row">
        <Size {...file} />
        <input
          type="checkbox"
          aria-label={`Read ${file.path}`}
          checked={isRead(file)}
          onChange={() => setRead({ ...read, [file.path]: isRead(file) ? undefined : file.version })}
        />
        Read
      </label>
    </div>
  );
  const commentBox = (file: FilePatch, line?: Line) => {
    const place = line ? placeOf(file, line) : "";
    const write = (text?: string) => line && setComments(commented(comments, place, line, text));
    const focusOnce = (area: HTMLTextAreaElement | null) => {
      if (area && opened === place) {
        area.focus();
        setOpened("");
      }
    };
    return (
      comments?.byPlace[place] && (
        <div key={place} class="comment">
          <textarea
            ref={focusOnce}
            aria-label={place}
            rows={2}
            value={comments.byPlace[place].text}
            onInput={(event) => write(event.currentTarget.value)}
          />
          <Button label="Remove comment" look="quiet" onClick={() => write()} />
        </div>
      )
    );
  };
  const open = (file: FilePatch, line: Line) => () => {
    const place = placeOf(file, line);
    setComments(commented(comments, place, line, comments?.byPlace[place]?.text ?? ""));
    setOpened(place);
  };
  const draw = ({ index, file, lines }: Row) => (
    <div key={index} data-index={index}>
      {lines ? (
        <div class={lines.length > 1 ? "pair" : undefined}>
          {lines.map((line, side) =>
            line ? (
              <Code
                key={side}
                file={file}
                line={line}
                number={lines.length > side + 1 ? line.old : (line.new ?? line.old)}
                comment={commentable ? open(file, line) : undefined}
              />
            ) : (
              <div key={side} />
            ),
          )}
        </div>
      ) : (
        heading(file)
      )}
      {comments && [...new Set(lines)].map((line) => commentBox(file, line))}
    </div>
  );
  return (
    <div class="diff">
      <div class="row">
        {plural(files.length, "file")} changed
        <Size {...sizeOf(files)} />
        <Button
          label={sideBySide ? "One column" : "Side by side"}
          icon={sideBySide ? Rows2 : Columns2}
          look="quiet"
          onClick={() => setSideBySide(!sideBySide)}
        />
        {commentable && <SendComments job={id} comments={comments} sent={() => setComments(undefined)} />}
        {commentable && !comments && <small>Click a line's number to comment on it.</small>}
      </div>
      <div class="panes">
        <section class="tree" aria-label="Files">
          <FileTree
            files={files}
            isRead={isRead}
            show={(file) => setJump({ index: rows.findIndex((row) => row.file === file) })}
          />
        </section>
        <Windowed label="Patch" items={rows} estimate={20} blockSize={80} jump={jump}>
          {draw}
        </Windowed>
      </div>
      <Notice text={diff.truncated ? "The rest of the change is too long to show." : ""} />
    </div>
  );
}
