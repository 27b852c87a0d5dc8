export interface List<T> {
  data: T[];
  next_cursor: string | null;
}

type ReadPage<T> = (page: { after?: string; limit: number }) => Promise<List<T>>;

interface Taking<T> {
  after?: string;
  /** Is told what has been found, after each page. */
  soFar?: (items: T[]) => void;
}

const longestPage = 1000;

/** Reads a list until it ends, or has given enough. A search's page may be short and still have a next one. */
export async function take<T>(enough: number, read: ReadPage<T>, { after, soFar }: Taking<T> = {}): Promise<List<T>> {
  const list: List<T> = { data: [], next_cursor: after ?? null };
  do {
    const limit = Math.min(longestPage, enough - list.data.length);
    const page = await read({ after: list.next_cursor ?? undefined, limit });
    list.data.push(...page.data);
    list.next_cursor = page.next_cursor;
    soFar?.(list.data);
  } while (list.next_cursor && list.data.length < enough);
  return list;
}

export const all = async <T>(read: ReadPage<T>): Promise<T[]> => (await take(Number.POSITIVE_INFINITY, read)).data;

/**
 * Returns a reader of a list that grows only at its end. It asks again only for the last page, and for those with an
 * item that may still change, so following a long list costs no more than following a short one.
 */
export function growing<T>(limit: number, read: ReadPage<T>, settled: (item: T) => boolean): () => Promise<T[]> {
  const kept = new Map<string | undefined, List<T>>();
  return () =>
    all(async ({ after }) => {
      const page = kept.get(after) ?? (await read({ after, limit }));
      if (page.next_cursor && page.data.every(settled)) {
        kept.set(after, page);
      }
      return page;
    });
}
