// The management API. Routes, parameters, bodies and replies are all checked against the OpenAPI document.

import type { components, paths } from "../../schema";
import { send } from "./http";

export type Schemas = components["schemas"];

const prefix = "/v1/bridge/";

type Method = "get" | "post" | "delete";
type Routes = { [Path in keyof paths as Path extends `${typeof prefix}${infer Rest}` ? Rest : never]: paths[Path] };
type Route<M extends Method> = { [R in keyof Routes]: Routes[R][M] extends undefined ? never : R }[keyof Routes];

type Json<T> = T extends { content: { "application/json": infer Value } } ? Value : never;
type Present<T> = [NonNullable<T>] extends [never] ? unknown : NonNullable<T>;
type Reply<Op> = Op extends { responses: infer All } ? Json<All[Exclude<keyof All, "default">]> : never;

/** An operation's path and query parameters side by side, with its body. */
type Input<Op> = Op extends { parameters: { path?: infer Path; query?: infer Query }; requestBody?: infer Body }
  ? Present<Path> & Present<Query> & { body?: Json<Body>; signal?: AbortSignal; idempotencyKey?: string }
  : never;

/** Sends a request. A parameter that the route does not name goes in the query, unless it is empty. */
function call(method: Method, route: string, input: object = {}): Promise<Response> {
  const { body, signal, idempotencyKey, ...parameters } = input as {
    body?: unknown;
    signal?: AbortSignal;
    idempotencyKey?: string;
  };
  const query = new URLSearchParams();
  let path = route;
  for (const [name, value] of Object.entries<string>(parameters)) {
    if (route.includes(`{${name}}`)) {
      path = path.replace(`{${name}}`, encodeURIComponent(value));
    } else if (value) {
      query.set(name, value);
    }
  }
  return send(method.toUpperCase(), `${prefix}${path}${query.size ? `?${query}` : ""}`, body, signal, idempotencyKey);
}

const using =
  <M extends Method>(method: M) =>
  async <R extends Route<M>>(route: R, input?: Input<Routes[R][M]>): Promise<Reply<Routes[R][M]>> =>
    (await call(method, route, input)).json();

export const get = using("get");
export const post = using("post");
export const remove = using("delete");

export const openEvents = (signal: AbortSignal) => call("get", "events", { signal });
