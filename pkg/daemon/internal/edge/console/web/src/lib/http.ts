import type { Schemas } from "./api";
import { session, signOut } from "./session";

/** A request got no answer at all. */
export class Unreachable extends Error {
  constructor() {
    super("Firefly cannot be reached. Check it with: firefly status");
  }
}

/** The service answered, and said no. */
export class Refusal extends Error {
  constructor({ error }: Schemas["ErrorResponse"]) {
    // The API names a field by its place in the request, which the page does not show.
    super(error.message.replaceAll(/\bbody\.(?=[a-z_]+\b)/g, ""));
  }
}

export const messageOf = (error: unknown) => (error instanceof Error ? error.message : String(error));

/** Sends a request as the viewer, and signs out if the service no longer knows them. */
export async function send(
  method: string,
  path: string,
  body?: unknown,
  signal?: AbortSignal,
  idempotencyKey?: string,
): Promise<Response> {
  const response = await fetch(path, {
    method,
    signal,
    headers: {
      Authorization: `Bearer ${session()?.secret}`,
      "Content-Type": "application/json",
      ...(idempotencyKey && { "Idempotency-Key": idempotencyKey }),
    },
    body: JSON.stringify(body),
  }).catch(() => Promise.reject(new Unreachable()));
  if (response.status === 401) {
    signOut();
  }
  if (!response.ok) {
    throw new Refusal(await response.json());
  }
  return response;
}

/** Yields the data of each server-sent event, and throws one that is an error. A keepalive calls only `heard`. */
export async function* serverEvents<T>(response: Response, heard?: () => void): AsyncGenerator<T> {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let piece = await reader?.read(); piece && !piece.done; piece = await reader?.read()) {
    heard?.();
    const lines = (unfinished + piece.value).split("\n");
    unfinished = lines.pop() ?? "";
    for (const line of lines.filter((line) => line.startsWith("data: {"))) {
      const data = JSON.parse(line.slice("data: ".length));
      if (data.error) {
        throw new Refusal(data);
      }
      yield data;
    }
  }
}
