// The controls, the keyboard and the scopes, and what the page does when things go wrong.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  button,
  confirm,
  cue,
  dialog,
  excuse,
  field,
  firefly,
  follow,
  gone,
  inspect,
  markup,
  newPage,
  page,
  press,
  region,
  row,
  see,
  seeState,
  setting,
  signIn,
  visit,
} from "./browser.ts";

const offline = /net::ERR_|status of 503/;
const focused = (selector: string) => page.locator(`${selector}:focus`).waitFor();

async function keys(...names: string[]) {
  for (const name of names) {
    await page.keyboard.press(name);
  }
}

await signIn(page);

test("the scheduler's pause holds a job, which is submitted by keyboard alone", async () => {
  await press("Pause scheduler");
  await see("The scheduler is paused");
  await keys("g", "j");
  await see("No jobs yet");
  await keys("n");
  await focused("textarea");
  await keys("Escape");
  await focused("button.primary");
  await keys("Enter");
  await focused("textarea");
  await page.keyboard.insertText(`Work for ever ${markup}`);
  await keys("Control+Enter");
  await seeState("queued");
  await see(markup, page.getByRole("heading", { level: 1 }));

  await keys("g", "j");
  await row("Work for ever").waitFor();
  await keys("?");
  await inspect("shortcuts");
  await keys("Escape");
  await gone(dialog);
  await keys("/");
  await focused("input[type=search]");
  await keys("Tab", "Tab", "Tab");
  await focused(".name a");
  await keys("g", "o");
  await press("Resume scheduler");
  await seeState("running", region("Latest agent work"));
  await keys("j", "Enter");
  await seeState("running");
});

test("pause, resume, cancel and retry a job", async () => {
  await see("Starting on it", region("Timeline"));
  await press("Pause");
  await see("It was paused by hand");
  await press("Resume");
  await seeState("running");
  await field("Follow-up").fill("And then this");
  await press("Send");
  await see("And then this", region("Timeline"));
  await confirm("Cancel job");
  await seeState("canceled");
  await confirm("Retry");
  await seeState("dropped", page.locator(".entry", { hasText: "And then this" }));
  for (const line of ["Paused.", "Resumed.", "Canceled.", "Retried in a new session."]) {
    await see(line, region("Timeline"));
  }
  await see("Attempt 3", region("Attempts"));
  await confirm("Cancel job");
  await seeState("canceled");
});

test("a dialog that is opened again within one frame stays open", async () => {
  await visit("Jobs");
  await press("New job");
  for (const how of ["Escape", "Close"]) {
    const open = await dialog.evaluate(async (first: HTMLDialogElement, how) => {
      const frame = () => new Promise(requestAnimationFrame);
      if (how === "Escape") {
        first.requestClose();
      } else {
        first.querySelector<HTMLElement>("[aria-label=Close]")?.click();
      }
      await Promise.resolve();
      document.querySelector<HTMLElement>("[data-key=n]")?.click();
      await frame();
      await frame();
      return { first: first.open, second: document.querySelector("dialog")?.open };
    }, how);
    assert.deepEqual(open, { first: false, second: true }, how);
  }
  await press("Close");
});

test("a refused form says why, and keeps what was typed", async () => {
  await visit("Jobs");
  await press("New job");
  await field("Prompt").fill("Tidy up");
  await field("Workspace").fill("not/absolute");
  await press("Submit");
  await see("not/absolute", dialog.getByRole("alert"));
  assert.equal(await field("Prompt").inputValue(), "Tidy up");
  await press("Close");

  await page.goto(`${setting("ORIGIN")}/#/jobs/job_nosuchjob`);
  await see("job_nosuchjob", page.getByRole("alert"));
  await page.goto(`${setting("ORIGIN")}/#/nowhere/%`);
  await see("There is no such view");
  excuse(/status of 4\d\d/);
});

test("a job of Claude Code's reads whole, denial and all, after its events have expired", async () => {
  const { id } = JSON.parse(await firefly("job", "submit", "--json", "--profile", "claude", "Print some markup"));
  await firefly("job", "wait", id);
  await cue("expire-events");
  await page.goto(`${setting("ORIGIN")}/#/jobs/${id}`);
  const timeline = region("Timeline");
  await see("Here it comes", timeline);
  await timeline.getByRole("button", { name: "echo" }).click();
  await see(/^<tool_use_error>Error: No such tool/, timeline);
  await seeState("denied", timeline);
  await see(markup, page.locator(".notice", { hasText: "profiles.claude.tools" }));
  assert.equal(await page.locator("img").count(), 0);
});

test("a stopped answer keeps what had come, and a failed one says why", async () => {
  await visit("Playground");
  await field("Model").selectOption("bridge/claude");
  await field("Message").fill("Work for ever");
  await press("Send");
  await see("Starting on it", field("Conversation"));
  await visit("Nodes");
  await visit("Playground");
  await press("Stop");
  await see("You stopped this answer");
  await see("Starting on it", field("Conversation"));
  await inspect("stopped-answer");
  await follow("job_", field("Conversation"));
  await seeState("canceled");

  await visit("Playground");
  await press("New chat");
  await field("Message").fill("Spend the quota");
  await press("Send");
  await page.locator(".answer .notice").waitFor();
  await visit("Overview");
  await seeState("paused", region("Claude Code"));
  await see("Resumes", region("Claude Code"));
  await inspect("quota-pause");
  excuse(/status of 429/);
});

test("a lost node needs attention until it is back", async () => {
  await cue("cut-node");
  await follow("builder", region("Needs attention"));
  await see("No route to host", region("builder"));
  await inspect("nodes");
  await cue("mend-node");
  await seeState("connected", region("builder"));
});

test("the page says when it is disconnected, and catches up after a restart", async () => {
  await visit("Jobs");
  await row("Work for ever").waitFor();
  await cue("stop");
  await see("Disconnected", page.getByRole("alert"));
  await inspect("disconnected");
  await press("Sign out");
  await see("You are still signed in");
  await press("Dismiss");
  // The page is kept away until the events that it missed have expired.
  await page.route("**/v1/bridge/events", (route) => route.abort());
  await cue("serve");
  await firefly("job", "submit", "--execution", "host", "--name", "meanwhile", "Missed by the page");
  await cue("expire-events");
  await page.unroute("**/v1/bridge/events");
  await row("meanwhile").waitFor();
  await gone(page.getByText("Disconnected"));
  await firefly("job", "cancel", "meanwhile");
  await seeState("canceled", row("meanwhile"));
  excuse(offline);
});

test("the news that Firefly cannot be reached goes once it is back", async () => {
  await follow("meanwhile");
  await button("Export audit").waitFor();
  await cue("stop");
  await press("Export audit");
  await see("cannot be reached", page.locator(".toast"));
  await cue("serve");
  await gone(page.locator(".toast"));
  await visit("Jobs");
  await row("meanwhile").waitFor();
  excuse(offline);
});

test("a hidden tab lets go of its stream, and catches up when it is shown", async () => {
  const setHidden = (value: boolean) =>
    page.evaluate((value) => {
      Object.defineProperty(document, "hidden", { value, configurable: true });
      document.dispatchEvent(new Event("visibilitychange"));
    }, value);
  await Promise.all([
    page.waitForEvent("requestfailed", (request) => request.url().endsWith("/events")),
    setHidden(true),
  ]);
  await firefly("job", "submit", "--execution", "host", "--name", "unseen", "Submitted behind the tab's back");
  await setHidden(false);
  await row("unseen").waitFor();
});

test("an agent whose launch was cut off is reconciled", async () => {
  await cue("cut-off-launch");
  await visit("Overview");
  await follow("sleeper", region("Needs attention"));
  await seeState("unknown");
  await inspect("unknown-agent");
  await press("Reconcile");
  await gone(button("Reconcile"));
  excuse(offline);
});

test("the chosen theme outlasts a reload", async () => {
  const background = () => page.evaluate(() => getComputedStyle(document.documentElement).backgroundColor);
  const light = await background();
  await press("Theme: system");
  await press("Theme: light");
  await page.reload();
  await button("Theme: dark").waitFor();
  assert.notEqual(await background(), light);
});

// A request that a scope does not allow would also fail the test, as an error in the browser's console.
for (const [scope, views] of Object.entries({
  infer: ["Playground", "Jobs", "Usage"],
  "jobs:read": ["Overview", "Attention", "Review", "Jobs", "Schedules", "Usage", "Nodes"],
  "workflows:read": ["Overview", "Attention", "Review", "Workflows", "Schedules", "Usage", "Nodes"],
  "agents:read": ["Overview", "Attention", "Review", "Agents", "Nodes"],
  watch: ["Overview", "Attention", "Review", "Jobs", "Workflows", "Schedules", "Agents", "Bus", "Usage", "Nodes"],
  "bus:read": ["Bus"],
  "terminals:execute": ["Terminals"],
  metrics: ["Overview"],
})) {
  test(`${scope} is offered only what it allows`, async () => {
    const viewer = await newPage();
    await signIn(viewer, scope);
    const links = viewer.getByRole("navigation").getByRole("link");
    assert.deepEqual(await links.allTextContents(), views);
    for (const name of views) {
      await links.getByText(name).click();
      await viewer.getByRole("heading", { name, level: 1 }).waitFor();
      await gone(viewer.locator(".loading").first());
      const changing = /^(New (job|run|template)|Pause|Resume|Start|Stop|Reconcile)/;
      assert.deepEqual(await viewer.getByRole("button", { name: changing }).allTextContents(), [], name);
    }
    await viewer.goto(`${setting("ORIGIN")}/#/tokens`);
    await see("scopes do not allow it", viewer);
    await viewer.close();
  });
}

test("one who may submit a job but not control it is offered no controls", async () => {
  const viewer = await newPage();
  await signIn(viewer, "jobs:read", "jobs:submit");
  await follow("Jobs", viewer.getByRole("navigation"));
  await press("New job", viewer);
  await field("Prompt", viewer).fill(`Work for ever ${"w".repeat(300)}`);
  await field("Name", viewer).fill("n".repeat(100));
  await press("Submit", viewer);
  await see("Starting on it", viewer);
  assert.deepEqual(await viewer.locator("main").getByRole("button").allTextContents(), ["Export audit", "Send"]);
  await inspect("long-words", viewer);
  await viewer.close();
});

test("revoking its token signs the browser out", async () => {
  const { id } = await page.evaluate(() => JSON.parse(localStorage.getItem("firefly.session") ?? ""));
  await firefly("token", "revoke", id);
  await see("You are signed out");
  excuse(/status of 401/);
});
