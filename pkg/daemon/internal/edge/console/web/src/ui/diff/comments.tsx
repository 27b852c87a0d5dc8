import { post } from "../../lib/api";
import { plural } from "../../lib/format";
import type { FilePatch, Line } from "../../lib/patch";
import { Action } from "../action";
import { newKey } from "../form";
import { toast } from "../toast";

/** The comments on one job's lines, by the place of each. */
export interface Comments {
  byPlace: Record<string, { line: string; text: string }>;
  idempotencyKey: string;
}

export const placeOf = ({ path }: FilePatch, line: Line) =>
  line.new ? `${path}, line ${line.new}` : `${path}, deleted line ${line.old}`;

/** Writes a comment, or with no text removes it. */
export function commented(comments: Comments | undefined, place: string, line: Line, text?: string): Comments {
  const { [place]: _, ...others } = comments?.byPlace ?? {};
  return {
    byPlace: text === undefined ? others : { ...others, [place]: { line: line.text, text } },
    idempotencyKey: newKey(),
  };
}

export function SendComments({ job, comments, sent }: { job: string; comments?: Comments; sent: () => void }) {
  const written = Object.entries(comments?.byPlace ?? {}).filter(([, { text }]) => text.trim());
  async function send() {
    const parts = written.map(([place, { line, text }]) => `## ${place}\n\n    ${line}\n\n${text.trim()}`);
    const prompt = ["I have reviewed your change. Deal with each of these comments.", ...parts].join("\n\n");
    await post("jobs/{id}/messages", { id: job, body: { prompt }, idempotencyKey: comments?.idempotencyKey });
    toast("The agent has your comments.");
    sent();
  }
  return written.length ? (
    <Action label={`Send ${plural(written.length, "comment")}`} look="primary" run={send} />
  ) : null;
}
