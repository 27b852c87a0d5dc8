// Firefly's extension for OMP. It gives the model the inbox as a tool, shows direct
// messages in the session, and writes what it sees to the launch's journal.

import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { appendFileSync, openSync, readFileSync, rmSync } from "node:fs";
import { createServer, type Server } from "node:net";
import { join } from "node:path";

// The parts of OMP's extension API that are used here.
interface Context {
  hasUI: boolean;
  sessionManager: { getSessionId(): string };
  isIdle(): boolean;
  hasPendingMessages(): boolean;
}

interface CustomMessage {
  customType: string;
  content: string;
  display: boolean;
  details?: { delivery?: string };
}

interface RuntimeEvent {
  message?: CustomMessage;
  willContinue?: boolean;
  toolName?: string;
}

interface Host {
  pi: { CustomMessageComponent: new (message: CustomMessage) => object };
  on(name: string, handler: (event: RuntimeEvent, context: Context) => void): void;
  registerTool(tool: object): void;
  registerMessageRenderer(customType: string, render: (message: CustomMessage) => object | undefined): void;
  sendMessage(message: CustomMessage, options: { triggerTurn: boolean; deliverAs: "aside" | "followUp" }): void;
  sendUserMessage(text: string): void;
}

// These mirror the Go package adapter.
interface Launch {
  dir: string;
  sockets: string;
  tool: string;
  prompt?: string;
  support: { available: boolean };
}

interface Request {
  op: "submit" | "holds" | "bind";
  session: string;
  delivery: string;
  text: string;
}

interface Reply {
  refusal?: string;
  holds?: boolean;
}

interface BusCall {
  action: string;
  id?: string;
  after?: string;
  timeout?: string;
  recipients?: string[];
  delivery?: string;
  reply_to?: string;
  idempotency_key?: string;
  text?: string;
}

const messageType = "firefly";
const controls = /(?![\n\t]|\r\n)\p{Cc}/gu;
const maxRequest = 16 << 20;

/** A socket's address holds 107 bytes, so a deep folder is named by a descriptor that stays open. */
function socketIn(folder: string): string {
  const path = join(folder, "in");
  return Buffer.byteLength(path) <= 107 ? path : `/proc/${process.pid}/fd/${openSync(folder, "r")}/in`;
}

export default function firefly(host: Host): void {
  const file = process.env.FIREFLY_AGENT_LAUNCH;
  if (!file) return;
  const launch: Launch = JSON.parse(readFileSync(file, "utf8"));
  host.registerTool(busTool(launch.tool));
  if (launch.support.available) follow(host, launch);
}

function follow(host: Host, launch: Launch): void {
  const endpoint = { socket: socketIn(launch.sockets) };
  let current: Context;
  let server: Server | undefined;

  const record = (entry: object) => {
    appendFileSync(join(launch.dir, "journal.jsonl"), `\n${JSON.stringify({ ...entry, at: new Date() })}\n`);
  };
  const session = () => current.sessionManager.getSessionId();
  const observe = () => record({ kind: "session", session: session(), endpoint });
  const act = (activity: string) => record({ kind: "activity", activity });
  // Subagents load extensions too, and have no interface.
  const on = (name: string, handler: (event: RuntimeEvent) => void) =>
    host.on(name, (event, context) => {
      if (!context.hasUI) return;
      current = context;
      handler(event);
    });

  const answer = (request: Request): Reply => {
    if (request.op === "holds") return { holds: !current.isIdle() || current.hasPendingMessages() };
    if (request.session !== session()) return { refusal: "OMP has switched to another session" };
    if (request.op === "submit") {
      const details = { delivery: request.delivery };
      host.sendMessage(
        { customType: messageType, content: request.text, display: true, details },
        // An aside interrupts nothing, but would not wake a session that the user has interrupted.
        { triggerTurn: true, deliverAs: current.isIdle() ? "followUp" : "aside" },
      );
    }
    return {};
  };

  // OMP would pass a sender's escape codes to the terminal. The model still gets the exact text.
  host.registerMessageRenderer(messageType, (message) => {
    const content = message.content.replace(controls, (c) => `\\x${c.charCodeAt(0).toString(16).padStart(2, "0")}`);
    return content === message.content ? undefined : new host.pi.CustomMessageComponent({ ...message, content });
  });

  on("session_start", () => {
    if (server) return observe();
    rmSync(endpoint.socket, { force: true });
    server = serve(answer).on("error", (error) => record({ kind: "unavailable", reason: error.message }));
    server.unref().listen(endpoint.socket, () => {
      act("idle");
      if (launch.prompt) host.sendUserMessage(launch.prompt);
      observe();
    });
  });
  on("session_switch", observe);
  for (const name of ["session_branch", "session_tree"]) {
    on(name, () => {
      observe();
      // A branch may keep the session's ID, yet it is another conversation.
      record({ kind: "fault", reason: "the session was branched" });
    });
  }
  on("message_end", ({ message }) => {
    if (message?.customType !== messageType || typeof message.content !== "string") return;
    const digest = createHash("sha256").update(message.content).digest("hex");
    record({ kind: "included", session: session(), delivery: message.details?.delivery, digest });
  });

  on("agent_start", () => act("working"));
  on("agent_end", ({ willContinue }) => act(willContinue ? "working" : "idle"));
  on("tool_approval_requested", () => act("needs-input"));
  on("tool_approval_resolved", () => act("working"));
  on("tool_execution_start", ({ toolName }) => toolName === "ask" && act("needs-input"));
  on("tool_execution_end", ({ toolName }) => toolName === "ask" && act("working"));
}

// serve answers one line of JSON on each connection.
function serve(answer: (request: Request) => Reply): Server {
  return createServer((connection) => {
    let line = "";
    connection.setEncoding("utf8").on("error", () => connection.destroy());
    connection.on("data", (chunk: string) => {
      line += chunk;
      if (line.length > maxRequest) connection.destroy();
      if (!line.endsWith("\n")) return;
      try {
        connection.end(`${JSON.stringify(answer(JSON.parse(line)))}\n`);
      } catch {
        connection.destroy(); // The helper then knows that it does not know.
      }
    });
  });
}

function busTool(tool: string): object {
  const text = (description: string) => ({ type: "string", description });
  return {
    name: "firefly_bus",
    label: "Firefly bus",
    description: "Your Firefly inbox tool: lists your peers, and reads and sends messages. Prefer it to the command.",
    loadMode: "essential",
    // The lowest tier, which no approval mode asks about.
    approval: "read",
    parameters: {
      type: "object",
      required: ["action"],
      properties: {
        action: { type: "string", enum: ["peers", "list", "wait", "read", "send", "rejects", "rejected"] },
        id: text("read: the delivery's ID. rejected: the idempotency key."),
        after: text("list, wait, rejects: the ID to go on after."),
        timeout: text("wait: how long, such as 60s."),
        recipients: { type: "array", items: { type: "string" }, description: "send: agent IDs, or operator." },
        delivery: { type: "string", enum: ["inbox", "direct"], description: "send: direct wakes the recipients." },
        reply_to: text("send: the ID of the message that this answers."),
        idempotency_key: text("send: repeating a key sends nothing twice."),
        text: text("send: the message."),
      },
    },
    execute: (_id: string, call: BusCall, signal?: AbortSignal) =>
      new Promise((resolve) => {
        const child = execFile(tool, toArguments(call), { signal }, (error, output) =>
          resolve({ content: [{ type: "text", text: output || String(error) }], isError: error !== null }),
        );
        child.stdin?.on("error", () => {}).end(call.action === "send" ? JSON.stringify({ text: call.text }) : "");
      }),
  };
}

function toArguments(call: BusCall): string[] {
  const flags: [string, string | undefined][] = [
    ["after", call.after],
    ["timeout", call.timeout],
    ["delivery", call.delivery],
    ["reply-to", call.reply_to],
    ["idempotency-key", call.idempotency_key],
    ...(call.recipients ?? []).map((id): [string, string] => ["recipient", id]),
  ];
  const given = flags.filter(([, value]) => value).map(([name, value]) => `--${name}=${value}`);
  return [call.action, ...given, ...(call.id ? ["--", call.id] : [])];
}
