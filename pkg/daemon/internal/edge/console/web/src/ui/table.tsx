import type { ComponentChildren } from "preact";
import type { List } from "../lib/lists";
import type { Live } from "../lib/live";
import { withQuery } from "../lib/route";
import { Loaded } from "./notice";

export interface Column<T> {
  title: string;
  cell: (row: T) => ComponentChildren;
  /**
   * The `name` column takes the spare width, and `prose` wraps. A phone shows no headings, so there a `number` or a
   * `labelled` value has its title before it.
   */
  kind?: "name" | "prose" | "number" | "labelled" | "actions";
}

interface Row {
  id?: string;
  name?: string;
}

interface TableProps<T> {
  rows: T[];
  columns: Column<T>[];
  empty: ComponentChildren;
}

export function Table<T extends Row>({ rows, columns, empty }: TableProps<T>) {
  if (rows.length === 0) {
    return <>{empty}</>;
  }
  return (
    <table>
      <thead>
        <tr>
          {columns.map(({ title, kind }) => (
            <th key={title} class={kind}>
              <span class={kind === "actions" ? "unseen" : undefined}>{title}</span>
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((row) => (
          <tr key={row.id ?? row.name}>
            {columns.map(({ title, kind, cell }) => (
              <td key={title} class={kind} data-title={title}>
                {cell(row)}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

/** Links through a list that is newest first. The page's cursor is `after` in the URL. */
function Pager({ after, next }: { after?: string; next: string | null }) {
  return after || next ? (
    <div class="pager">
      {after && (
        <a class="button" href={withQuery({ after: "" })}>
          Newest
        </a>
      )}
      {next && (
        <a class="button" href={withQuery({ after: next })}>
          Older
        </a>
      )}
    </div>
  ) : null;
}

interface PagedProps<T> extends Omit<TableProps<T>, "rows"> {
  live: Live<List<T>>;
  after?: string;
}

/** One page of a list, with links to the others. */
export function PagedTable<T extends Row>({ live, after, columns, empty }: PagedProps<T>) {
  return (
    <Loaded live={live}>
      {({ data, next_cursor }) => (
        <>
          <Table rows={data} columns={columns} empty={empty} />
          <Pager after={after} next={next_cursor} />
        </>
      )}
    </Loaded>
  );
}
