import type { components } from "../../schema";
import { session, signOut } from "./session";

export type Schemas = components["schemas"];

export interface List<T> {
  data: T[];
  next_cursor: string | null;
}

/** Sends a request as the viewer. A relative path is under /v1/bridge/. */
export async function request(method: string, path: string, body?: unknown, signal?: AbortSignal): Promise<Response> {
  const response = await fetch(path.startsWith("/") ? path : `/v1/bridge/${path}`, {
    method,
    signal,
    headers: { Authorization: `Bearer ${session()?.secret}` },
    body: body === undefined ? undefined : JSON.stringify(body),
  });
  if (response.status === 401) {
    signOut();
  }
  if (!response.ok) {
    throw new Error((await response.json()).error.message);
  }
  return response;
}

export const get = async <T>(path: string): Promise<T> => (await request("GET", path)).json();

export const post = async <T>(path: string, body?: unknown): Promise<T> => (await request("POST", path, body)).json();

/** Reads a list until it ends, or has given enough. */
export async function getList<T>(path: string, enough = Number.POSITIVE_INFINITY): Promise<List<T>> {
  const list: List<T> = { data: [], next_cursor: "" };
  do {
    const limit = Math.min(1000, enough - list.data.length);
    const query = new URLSearchParams({ limit: String(limit), after: list.next_cursor ?? "" });
    const page = await get<List<T>>(`${path}${path.includes("?") ? "&" : "?"}${query}`);
    list.data.push(...page.data);
    list.next_cursor = page.next_cursor;
  } while (list.next_cursor && list.data.length < enough);
  return list;
}

export const getAll = async <T>(path: string): Promise<T[]> => (await getList<T>(path)).data;

/** Yields the data of each server-sent event, and throws one that is an error. */
export async function* serverEvents<T>(response: Response): AsyncGenerator<T> {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let piece = await reader?.read(); piece && !piece.done; piece = await reader?.read()) {
    const lines = (unfinished + piece.value).split("\n");
    unfinished = lines.pop() ?? "";
    for (const line of lines.filter((line) => line.startsWith("data: {"))) {
      const data = JSON.parse(line.slice("data: ".length));
      if (data.error) {
        throw new Error(data.error.message);
      }
      yield data;
    }
  }
}

export const messageOf = (error: unknown) => (error instanceof Error ? error.message : String(error));
