// Codex's own terminal interface in a tile, with messages delivered straight into it.

import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import {
  confirm,
  cue,
  excuse,
  field,
  follow,
  gone,
  inspect,
  page,
  press,
  region,
  row,
  see,
  seeState,
  signIn,
  visit,
} from "./browser.ts";

const tile = region("codex");

/** Enter comes a moment after the text has shown, or Codex takes it for part of a paste. */
async function enter(text: string) {
  await tile.locator(".xterm").click();
  await page.keyboard.insertText(text);
  await see(text, tile);
  await sleep(500);
  await page.keyboard.press("Enter");
}

await signIn(page);

test("launch into a new run, with a first prompt", async () => {
  await visit("Agents");
  await press("Launch…");
  await field("New run").fill("proofs");
  await field("First prompt").fill("Read the README");
  await press("Launch");
  await seeState("idle", row("proofs"));
  await follow("Terminal", row("proofs"));
  await see("This answer is scripted", tile);
  await inspect("runtime");
});

test("a tile comes back after the daemon has been killed", async () => {
  await Promise.all([page.waitForEvent("websocket"), cue("kill-daemon")]);
  await gone(tile.getByRole("alert"));
  await enter("/new");
  excuse(/net::ERR_|WebSocket connection|status of 503/);
});

test("a direct message waits for a rebind after a switch of session", async () => {
  await visit("Overview");
  await see("switched to another session", region("Needs attention"));
  await visit("Bus");
  await follow("proofs");
  await field("codex").check();
  await page.getByLabel("Deliver directly").check();
  await field("Message").fill("Are you there?");
  await press("Send");
  await seeState("on node", region("Messages"));
  await follow("codex", region("Members"));
  await confirm("Rebind");
  await follow("proofs", region("Details"));
  await seeState("included", region("Messages"));
});
