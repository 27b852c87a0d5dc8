import { Check } from "lucide-preact";
import type { FilePatch } from "../../lib/patch";

interface TreeProps {
  files: FilePatch[];
  isRead: (file: FilePatch) => boolean;
  show: (file: FilePatch) => void;
  /** How many folders of each path lie above this list. */
  depth?: number;
}

export function FileTree({ files, isRead, show, depth = 0 }: TreeProps) {
  const folderOf = ({ path }: FilePatch) => path.split("/").slice(0, -1)[depth];
  return (
    <ul>
      {[...Map.groupBy(files, folderOf)].map(([folder, inside]) =>
        folder ? (
          <li key={folder}>
            <details open>
              <summary class="clip">{folder}</summary>
              <FileTree files={inside} isRead={isRead} show={show} depth={depth + 1} />
            </details>
          </li>
        ) : (
          inside.map((file) => (
            <li key={file.path}>
              <button type="button" class="quiet" title={file.path} onClick={() => show(file)}>
                <span class="clip">{file.path.split("/").at(-1)}</span>
                {isRead(file) && <Check role="img" aria-label="read" />}
              </button>
            </li>
          ))
        ),
      )}
    </ul>
  );
}
