// This module and xterm.js load only when a terminal is opened.

import { FitAddon } from "@xterm/addon-fit";
import { Terminal } from "@xterm/xterm";
import { post, type Schemas } from "../../lib/api";
import { messageOf } from "../../lib/http";
import { toast } from "../../ui/toast";
import "./strict-styles";

/** The statuses of a socket that closed only because the service or the node is away. */
const temporary = [1006, 1012];
const retryDelay = 2000;
const pixelsPerLine = 30;

interface Tile {
  screen: HTMLElement;
  /** Says why the terminal is not live, or with no text that it is. */
  notify: (notice: string) => void;
  /** Says that the terminal has let go of the tile, and will not come back by itself. */
  lost: () => void;
  /** Takes the keyboard's focus away. */
  leave: () => void;
}

/** Takes a program's copy (OSC 52), in the tile that has the keyboard. A request to read the clipboard gets no answer. */
function copy(screen: HTMLElement, command: string) {
  const encoded = /^\w*;([A-Za-z0-9+/]+=*)$/.exec(command)?.[1];
  if (encoded && screen.contains(document.activeElement)) {
    writeClipboard(encoded).catch(() => toast("The browser did not let this page use the clipboard.", true));
  }
  return true;
}

async function writeClipboard(base64: string) {
  const bytes = Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0));
  await navigator.clipboard.writeText(new TextDecoder().decode(bytes));
}

function draw({ screen, leave }: Tile): Terminal {
  const { fontFamily, backgroundColor, color } = getComputedStyle(screen);
  const terminal = new Terminal({
    fontFamily,
    fontSize: 12,
    lineHeight: 1.15,
    minimumContrastRatio: 4.5,
    theme: { background: backgroundColor, foreground: color },
  });
  const fit = new FitAddon();
  const resizing = new ResizeObserver(() => fit.fit());
  terminal.loadAddon(fit);
  terminal.loadAddon({ activate: () => resizing.observe(screen), dispose: () => resizing.disconnect() });
  terminal.open(screen);
  fit.fit();
  terminal.parser.registerOscHandler(52, (command) => copy(screen, command));
  // Tab belongs to the program, so the keyboard needs another way out.
  terminal.attachCustomKeyEventHandler((event) => {
    const leaving = event.key === "Escape" && event.shiftKey;
    if (leaving) {
      leave();
    }
    // A terminal sends the same for Enter with Shift as without. The coding CLIs take Alt+Enter for a new line.
    const newLine = event.key === "Enter" && event.shiftKey;
    if (newLine && event.type === "keydown") {
      event.preventDefault();
      terminal.input("\x1b\r");
    }
    return !leaving && !newLine;
  });
  // The wheel would send arrows, which a shell takes for its history. Firefly's tmux knows these keys.
  terminal.attachCustomWheelEventHandler((event) => {
    const wanted = terminal.modes.mouseTrackingMode !== "none";
    if (!wanted && event.deltaY) {
      event.preventDefault();
      terminal.input(
        (event.deltaY < 0 ? "\x1b[9001~" : "\x1b[9002~").repeat(Math.ceil(Math.abs(event.deltaY) / pixelsPerLine)),
      );
    }
    return wanted;
  });
  return terminal;
}

/** Shows a terminal in a tile until the returned function is called, which only detaches. */
export function attach(id: string, tile: Tile): () => void {
  const terminal = draw(tile);
  const encoder = new TextEncoder();
  let socket: WebSocket | undefined;
  let detached = false;

  const send = (message: string | Uint8Array<ArrayBuffer>) =>
    socket?.readyState === WebSocket.OPEN && socket.send(message);
  const control = (message: object) => send(JSON.stringify(message));
  const size = () => ({ columns: terminal.cols, rows: terminal.rows });
  const retry = (notice: string) => {
    tile.notify(`${notice}\nTrying again…`);
    setTimeout(connect, retryDelay);
  };

  function open({ ticket }: Schemas["TerminalTicket"]) {
    if (detached) {
      return;
    }
    const opened = new WebSocket(`${location.origin.replace("http", "ws")}/v1/bridge/terminal-socket`);
    socket = opened;
    opened.binaryType = "arraybuffer";
    opened.onopen = () => {
      if (detached) {
        return opened.close();
      }
      tile.notify("");
      control({ ticket, ...size() });
    };
    // Output is acknowledged only on the socket that it came by.
    opened.onmessage = ({ data }) =>
      detached || terminal.write(new Uint8Array(data), () => socket === opened && control({ ack: data.byteLength }));
    opened.onclose = ({ code, reason }) => {
      if (temporary.includes(code)) {
        return retry(reason || "The connection was lost.");
      }
      tile.notify(reason);
      tile.lost();
    };
  }

  function connect() {
    if (!detached) {
      post("terminals/{id}/tickets", { id }).then(open, (error) => retry(messageOf(error)));
    }
  }

  terminal.onData((keys) => send(encoder.encode(keys)));
  terminal.onBinary((bytes) => send(Uint8Array.from(bytes, (byte) => byte.charCodeAt(0))));
  terminal.onResize(() => control(size()));
  terminal.focus();
  connect();
  return () => {
    detached = true;
    // To close a socket that is still opening is an error, so that one closes itself.
    if (socket?.readyState === WebSocket.OPEN) {
      socket.close();
    }
    terminal.dispose();
  };
}
