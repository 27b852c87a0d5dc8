export const count = (n: number) => n.toLocaleString(undefined, { notation: "compact" });

export const words = (keyword: string) => keyword.replaceAll(/[_-]/g, " ");

export const clock = (time: string | number) => new Date(time).toLocaleTimeString(undefined, { timeStyle: "short" });

/** A time of today, or a date with its time. */
export function when(time?: string): string {
  if (!time) {
    return "";
  }
  const date = new Date(time);
  const today = date.toDateString() === new Date().toDateString();
  const year = date.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
  return today
    ? clock(time)
    : date.toLocaleString(undefined, { year, month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });
}

export function duration(ms: number): string {
  if (ms < 1000) {
    return `${Math.round(ms)} ms`;
  }
  return ms < 120_000 ? `${(ms / 1000).toFixed(1)} s` : `${Math.round(ms / 60_000)} min`;
}

export const between = (start?: string, end?: string) =>
  start && end ? duration(Date.parse(end) - Date.parse(start)) : "";

/** A request for a POSIX shell, which takes its key from `firefly env`. */
export function curl(body: unknown): string {
  const quoted = JSON.stringify(body).replaceAll("'", "'\\''");
  return `curl ${location.origin}/v1/chat/completions \\\n  -H "Authorization: Bearer $OPENAI_API_KEY" \\\n  -d '${quoted}'`;
}
