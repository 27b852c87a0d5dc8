export const second = 1000;
export const minute = 60 * second;
export const hour = 60 * minute;
export const day = 24 * hour;

const compact = new Intl.NumberFormat(undefined, { notation: "compact", maximumFractionDigits: 1 });
const shortTime = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
const longTime = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const dateAndTime = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

export const count = (n: number) => compact.format(n);

export const plural = (n: number, noun: string) => `${n.toLocaleString()} ${noun}${n === 1 ? "" : "s"}`;

export const words = (keyword: string) => keyword.replaceAll(/[_-]/g, " ");

export const clock = (time: string | number) => shortTime.format(new Date(time));

export const preciseClock = (time: string) => longTime.format(new Date(time));

export const fullTime = (time: string) => dateAndTime.format(new Date(time));

export function duration(ms: number): string {
  if (ms < second) {
    return `${Math.round(ms)} ms`;
  }
  if (ms < minute) {
    return `${(ms / second).toFixed(1)} s`;
  }
  return ms < hour
    ? `${Math.floor(ms / minute)} min ${Math.floor((ms % minute) / second)} s`
    : `${Math.floor(ms / hour)} h ${Math.floor((ms % hour) / minute)} min`;
}

export const between = (start?: string, end?: string) =>
  start && end ? duration(Date.parse(end) - Date.parse(start)) : "";

/** How far a time is from now, such as "5 min ago" or "in 3 h". */
export function relative(time: string): string {
  const ahead = Date.parse(time) - Date.now();
  const distance = Math.abs(ahead);
  if (distance < minute) {
    return ahead > second ? "in a moment" : "just now";
  }
  const [size, unit] = distance < hour ? [minute, "min"] : distance < 2 * day ? [hour, "h"] : [day, "days"];
  const amount = `${Math.round(distance / size)} ${unit}`;
  return ahead > 0 ? `in ${amount}` : `${amount} ago`;
}

/** A word as a POSIX shell needs it written. */
export const shellWord = (word: string) => (/^[\w./:=@+-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/** A chat request for a POSIX shell, which takes its key from `firefly env`. */
export const curl = (body: object) =>
  [
    `curl ${location.origin}/v1/chat/completions`,
    `-H "Authorization: Bearer $OPENAI_API_KEY"`,
    "-H 'Content-Type: application/json'",
    `-d ${shellWord(JSON.stringify(body))}`,
  ].join(" \\\n  ");
