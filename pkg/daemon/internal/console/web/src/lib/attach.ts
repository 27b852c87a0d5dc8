// This module and xterm.js load only when a terminal is opened.

import { FitAddon } from "@xterm/addon-fit";
import { Terminal } from "@xterm/xterm";
import { messageOf, post, type Schemas } from "./api";

/** The statuses of a socket that closed only because the service or the node is away. */
const temporary = [1006, 1012];
const retryDelay = 2000;

/** Shows a terminal in element until the returned function is called, which only detaches. */
export function attach(id: string, element: HTMLElement, notify: (notice: string) => void): () => void {
  const terminal = new Terminal({
    fontSize: 13,
    fontFamily: "ui-monospace, monospace",
    theme: { background: "#101214" },
  });
  const fit = new FitAddon();
  const resizing = new ResizeObserver(() => fit.fit());
  const encoder = new TextEncoder();
  let socket: WebSocket | undefined;
  let detached = false;

  const send = (message: string | Uint8Array<ArrayBuffer>) =>
    socket?.readyState === WebSocket.OPEN && socket.send(message);
  const control = (message: object) => send(JSON.stringify(message));
  const size = () => ({ columns: terminal.cols, rows: terminal.rows });
  const retry = (notice: string) => {
    notify(`${notice} Trying again…`);
    setTimeout(connect, retryDelay);
  };

  function open({ ticket }: Schemas["TerminalTicket"]) {
    if (detached) {
      return;
    }
    socket = new WebSocket(`${location.origin.replace("http", "ws")}/v1/bridge/terminal-socket`);
    socket.binaryType = "arraybuffer";
    socket.onopen = () => {
      notify("");
      control({ ticket, ...size() });
    };
    socket.onmessage = ({ data }) => terminal.write(new Uint8Array(data), () => control({ ack: data.byteLength }));
    socket.onclose = ({ code, reason }) =>
      temporary.includes(code) ? retry("The connection was lost.") : notify(reason);
  }

  function connect() {
    if (!detached) {
      post<Schemas["TerminalTicket"]>(`terminals/${id}/tickets`).then(open, (error) => retry(`${messageOf(error)}.`));
    }
  }

  terminal.loadAddon(fit);
  terminal.open(element);
  fit.fit();
  resizing.observe(element);
  terminal.onData((keys) => send(encoder.encode(keys)));
  terminal.onBinary((bytes) => send(Uint8Array.from(bytes, (byte) => byte.charCodeAt(0))));
  terminal.onResize(() => control(size()));
  // Tab belongs to the program, so the keyboard needs another way out.
  terminal.attachCustomKeyEventHandler((event) => {
    const leaving = event.key === "Escape" && event.shiftKey;
    if (leaving) {
      element.closest("section")?.querySelector("button")?.focus();
    }
    return !leaving;
  });
  connect();
  return () => {
    detached = true;
    resizing.disconnect();
    socket?.close();
    terminal.dispose();
  };
}
