// The conversation lives here, so that it goes on while another view is shown.

import { messageOf, send, serverEvents } from "../../lib/http";
import { Store } from "../../lib/store";

export interface Turn {
  question: string;
  answer: string;
  model: string;
  /** Set while the answer is arriving. */
  stop?: () => void;
  stopped?: boolean;
  error?: string;
  jobId?: string | null;
  firstTextMs?: number;
  tokens?: number;
}

interface Chunk {
  choices: { delta: { content?: string }; finish_reason: string | null }[];
  usage?: { total_tokens: number } | null;
}

export const turns = new Store<Turn[]>([]);
export const settings = new Store({ model: "", system: "" });

/** The request that asks a question after the earlier turns, less those that failed or got no answer. */
export function requestFor(model: string, earlier: Turn[], question: string) {
  const { system } = settings.value;
  const history = earlier
    .filter((turn) => turn.answer && !turn.error)
    .flatMap((turn) => [
      { role: "user", content: turn.question },
      { role: "assistant", content: turn.answer },
    ]);
  const instructions = system.trim() ? [{ role: "system", content: system }] : [];
  return { model, messages: [...instructions, ...history, { role: "user", content: question }] };
}

export async function ask(model: string, question: string) {
  const stopped = new AbortController();
  const body = { ...requestFor(model, turns.value, question), stream: true, stream_options: { include_usage: true } };
  const turn: Turn = { question, model, answer: "", stop: () => stopped.abort() };
  const update = (news: Partial<Turn>) => {
    Object.assign(turn, news);
    turns.set([...turns.value]);
  };
  turns.set([...turns.value, turn]);
  const start = performance.now();
  try {
    const response = await send("POST", "/v1/chat/completions", body, stopped.signal);
    let finished = false;
    update({ jobId: response.headers.get("X-Bridge-Job-Id") });
    for await (const { choices, usage } of serverEvents<Chunk>(response)) {
      const text = choices[0]?.delta.content ?? "";
      finished ||= Boolean(choices[0]?.finish_reason);
      turn.firstTextMs ??= text ? performance.now() - start : undefined;
      update({ answer: turn.answer + text, tokens: usage?.total_tokens });
    }
    update({ stop: undefined, error: finished ? undefined : "The connection broke before the answer was whole." });
  } catch (error) {
    update({
      stop: undefined,
      stopped: stopped.signal.aborted,
      error: stopped.signal.aborted ? undefined : messageOf(error),
    });
  }
}

export function startOver() {
  turns.value.at(-1)?.stop?.();
  turns.set([]);
}
