// One journey through the console. testing/console starts the service, and runs this.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { after, afterEach, test } from "node:test";
import axe from "axe-core";
import { chromium } from "playwright-core";

const { FIREFLY, SCREENSHOTS, WORK_MARKER, MARKUP } = process.env;
const patience = 120_000;

const firefly = (...args) => execFileSync(FIREFLY, args, { encoding: "utf8" }).trim();

const browser = await chromium.launch({
  executablePath: execFileSync("which", ["chromium"], { encoding: "utf8" }).trim(),
  timeout: patience,
});
after(() => browser.close());

const link = firefly("console", "--print-url");
const faults = [];
const fetched = [];

async function newPage() {
  const page = await browser.newPage({ viewport: { width: 1200, height: 760 } });
  page.setDefaultTimeout(patience);
  return page;
}

const page = await newPage();
page.on("pageerror", (error) => faults.push(error.message));
page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
page.on("response", (response) => fetched.push(response));
afterEach(async () => {
  await page.keyboard.press("Escape");
  assert.deepEqual(faults.splice(0), []);
});

const dialog = page.getByRole("dialog");
const go = (name) => page.getByRole("navigation").getByRole("link", { name }).click();
const press = (name, within = page) => within.getByRole("button", { name, exact: true }).click();
const fill = (label, text, within = page) => within.getByLabel(label, { exact: true }).fill(text);
const see = (text, within = page) => within.getByText(text).first().waitFor();
const row = (text) => page.getByRole("row").filter({ hasText: text }).first();

// Checks the view in both themes and at a phone's width, and keeps a picture of each.
async function inspect(name) {
  await page.locator(".loading").first().waitFor({ state: "detached" });
  assert.equal(await page.locator("img").count(), 0, "markup was rendered");
  await page.evaluate(axe.source);
  for (const [variant, colorScheme, width] of [
    ["phone", "light", 380],
    ["dark", "dark", 1200],
    ["light", "light", 1200],
  ]) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 760 });
    await page.screenshot({ path: `${SCREENSHOTS}/console-${name}-${variant}.png` });
    if (variant === "phone") {
      assert.equal(await page.evaluate("document.documentElement.scrollWidth"), width, `${name} scrolls sideways`);
      continue;
    }
    const { violations } = await page.evaluate("axe.run({ preload: false, resultTypes: ['violations'] })");
    const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
    assert.deepEqual(
      serious.map(({ id, nodes }) => `${name}, ${variant}: ${id} in ${nodes[0].html}`),
      [],
    );
  }
}

test("a link signs in once, with a small first load", async () => {
  await page.goto(link);
  await see("Make your first request");
  const files = fetched.filter((response) => !response.url().includes("/v1/"));
  const sizes = await Promise.all(files.map((response) => response.headerValue("content-length")));
  assert.ok(sizes.reduce((sum, size) => sum + Number(size), 0) < 150_000, `${sizes}`);
  await inspect("empty");

  const other = await newPage();
  await other.goto(link);
  await see("This link has been used", other);
  await see("firefly console", other);
  await other.close();
});

test("chat", async () => {
  await go("Playground");
  await page.getByLabel("Model").selectOption("bridge/codex");
  await fill("Message", MARKUP);
  await press("Send");
  await see("This answer is scripted");
  await see(MARKUP, page.getByLabel("Conversation"));
  await inspect("playground");
});

test("submit a job, watch it finish and find it again", async () => {
  await go("Jobs");
  await press("New job");
  await fill("Prompt", `Make failed uploads back off before they retry. ${WORK_MARKER}`);
  await fill("Name", "upload-retries");
  await press("Submit");
  await see("NOTES.md says so");
  await see("succeeded", page.locator("dl"));
  await inspect("job");
  await page.locator(".timeline button", { hasText: "cat <<" }).click();
  await see("onerror", dialog.locator("pre"));
  assert.equal(await page.locator("img").count(), 0);
  await press("Close", dialog);

  await go("Jobs");
  await page.getByLabel("Include inference").check();
  await row("<img").waitFor();
  await inspect("jobs");
  await fill("Search", "UPLOADS back");
  await row("<img").waitFor({ state: "detached" });
  await row("upload-retries").waitFor();
});

test("a timeline of 10,000 calls draws only those in view", async () => {
  const calls = Array.from({ length: 10_000 }, (_, n) => ({
    id: `call_${n}`,
    kind: "command",
    summary: `step ${n}.`,
    outcome: "succeeded",
    started_at: new Date(n).toISOString(),
  }));
  await page.route("**/tools?*", (route) => route.fulfill({ json: { data: calls, next_cursor: null } }));
  await row("upload-retries").getByRole("link").click();
  await see("step 9999.");
  await page.locator(".timeline").evaluate((box) => box.scrollTo(0, box.scrollHeight / 2));
  await see("step 5005.");
  assert.ok((await page.locator(".timeline button").count()) < 100);
  await page.unroute("**/tools?*");
});

test("save a template, and run it through its approval", async () => {
  await go("Workflows");
  await press("New template");
  await fill("Name", "two-steps");
  const editor = dialog.getByLabel("Source");
  const source = await editor.inputValue();
  await editor.fill(source.replace("steps.plan", "steps.missing"));
  await press("Save");
  await see("missing", dialog.getByRole("alert"));
  assert.match(faults.splice(0).join(), /status of 400/);
  await editor.fill(source);
  await press("Save");
  await press("Start", row("two-steps"));
  await fill("task", "Add a health check");
  await press("Start two-steps");
  await see("awaiting approval");
  await inspect("workflow");
  await go("Overview");
  await row("two-steps").waitFor();
  await inspect("overview");
  await row("two-steps").getByRole("link").click();
  await press("Approve");
  await see("succeeded", page.locator("dl").first());
  await go("Workflows");
  await row("succeeded").waitFor();
  await inspect("workflows");
});

test("launch two agents", async () => {
  await go("Bus");
  await press("New run");
  await fill("Name", "release");
  await press("Create");
  await see("Nothing has been sent");
  await go("Agents");
  for (const name of ["writer", "reviewer"]) {
    await press("Preview");
    await see("--norc", dialog);
    await fill("Name", name);
    await press("Launch");
    await see("running", row(name));
  }
  await inspect("agents");
  await row("writer").getByRole("link", { name: "writer" }).click();
  await see("Latest refusals");
  await inspect("agent");
});

test("send a message, read it in a terminal, and see its receipt advance", async () => {
  await go("Bus");
  await row("release").getByRole("link").click();
  await page.getByLabel("reviewer").check();
  await fill("Message", MARKUP);
  await press("Send");
  await see("on node");

  await go("Terminals");
  await press("Open reviewer");
  await see("bash-", page.locator(".xterm-rows"));
  await page.locator(".xterm").click();
  const [message] = (await fetched.findLast((response) => response.url().includes("/messages?")).json()).data;
  await page.keyboard.insertText(`"$FIREFLY_AGENT_TOOL" read ${message.deliveries[0].id}`);
  await page.keyboard.press("Enter");
  await see("onerror", page.locator(".xterm-rows"));
  await press("Open writer");
  await see("bash-", page.locator(".xterm-rows").nth(1));
  await inspect("terminals");
  await press("Detach", page.locator("section").first());

  await go("Bus");
  await row("release").getByRole("link").click();
  await page.locator(".state", { hasText: "read" }).waitFor();
  await inspect("bus");
  await go("Agents");
  await see("running", row("writer"));
  await see("running", row("reviewer"));
});

test("make a token and revoke it", async () => {
  await go("Nodes");
  await see("connected", row("local"));
  await inspect("nodes");
  await go("Tokens");
  await press("New token");
  await fill("Name", `editor ${MARKUP}`);
  await press("Create");
  const secret = await page.locator("dialog pre").textContent();
  const status = async () => (await fetch(new URL("/v1/models", link), { headers: { "x-api-key": secret } })).status;
  await press("Close", page.getByRole("dialog", { name: "secret" }));
  await press("Revoke", row("editor"));
  assert.equal(await status(), 200, "it was revoked without asking");
  await press("Revoke", dialog);
  await see("revoked", row("editor"));
  assert.equal(await status(), 401);
  await inspect("tokens");
});

test("say so while the daemon is down, and catch up afterwards", async () => {
  await page.route("**/v1/bridge/events", (route) => route.abort());
  process.kill(JSON.parse(firefly("status", "--json")).pid, "SIGKILL");
  await see("Disconnected");
  firefly("token", "create", "meanwhile");
  await page.unroute("**/v1/bridge/events");
  await row("meanwhile").waitFor();
  await page.getByText("Disconnected").waitFor({ state: "detached" });
  assert.deepEqual(
    faults.splice(0).filter((fault) => !fault.includes("net::ERR_")),
    [],
  );
});

test("offer a reader only what it may do", async () => {
  const reader = await newPage();
  await reader.goto(firefly("console", "--print-url", "--scope", "jobs:read"));
  await see("Queue", reader);
  assert.deepEqual(await reader.locator("nav a").allTextContents(), ["Overview", "Jobs", "Nodes"]);
  assert.equal(await reader.getByRole("button", { name: "scheduler" }).count(), 0);
});
