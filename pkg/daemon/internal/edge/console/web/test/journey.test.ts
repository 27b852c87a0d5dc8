// One journey through every view, from an empty install. Each step builds on those before it.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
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
  heading,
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
  type,
  visit,
} from "./browser.ts";

const repository = setting("REPOSITORY");
const clipboard = () => page.evaluate(() => navigator.clipboard.readText());
const loadedFiles = () =>
  page.evaluate(() =>
    performance
      .getEntries()
      .filter((entry): entry is PerformanceResourceTiming => "transferSize" in entry && !entry.name.includes("/v1/"))
      .map(({ name, transferSize }) => ({ name, transferSize })),
  );

/** Runs what the page has put on the clipboard, as its reader would. */
const runCopied = async (before = "") =>
  execFileSync("sh", ["-ec", `${before}\n${await clipboard()}`], { encoding: "utf8", stdio: "pipe" });

test("a link signs in once, with a small first load", async (t) => {
  const link = await firefly("console", "--print-url");
  await page.goto(link);
  await see("Make your first request");
  await page.evaluate(() => document.fonts.ready);
  const files = await loadedFiles();
  const bytes = files.reduce((sum, file) => sum + file.transferSize, 0);
  t.diagnostic(`the first load is ${bytes} bytes`);
  assert.ok(bytes > 20_000 && bytes < 150_000, JSON.stringify(files));
  assert.ok(!files.some((file) => file.name.includes("attach")), "the terminal was loaded before its time");
  assert.ok(!page.url().includes("sign-in"), "the code stays in the address bar");
  assert.deepEqual(await page.context().cookies(), []);
  await inspect("first-run");

  const other = await newPage();
  await other.goto(setting("ORIGIN"));
  await see("You are signed out", other);
  await see("firefly console", other);
  await other.goto(link);
  await see("This link has been used", other);
  await see("firefly console", other);
  await inspect("signed-out", other);
  await other.close();
  excuse(/status of 401/);
});

test("the first request works as it is shown, and the overview follows", async () => {
  await press("Copy");
  assert.match(await runCopied(), /This answer is scripted/);
  await see(/^1$/, region("Requests"));
  await see("18", region("Tokens"));
});

test("chat, with the answer streaming in", async () => {
  await visit("Playground");
  await field("Model").selectOption("bridge/codex");
  await field("Message").fill("What is exponential backoff?");
  await page.keyboard.press("Enter");
  const conversation = field("Conversation");
  await see("Each retry waits", conversation);
  await button("Stop").waitFor();
  await cue("finish-answer");
  await see("all retry at once", conversation);
  await see("first text in", conversation);

  await field("Message").fill(`It's ${markup}`);
  await press("Send");
  await see("This answer is scripted", conversation);
  await see(markup, conversation);
  await gone(button("Stop"));
  await inspect("playground");
  await press("Copy as curl");
  assert.match(await clipboard(), /all retry at once/);
  assert.match(await runCopied('eval "$(firefly env)"'), /This answer is scripted/);
});

test("submit a job and watch it finish", async () => {
  await visit("Jobs");
  await press("New job");
  await field("Prompt").fill("Make failed uploads back off before they retry.");
  await field("Name").fill("upload-retries");
  await field("Profile").selectOption("codex");
  await field("Workspace").fill(repository);
  await page.getByLabel("Work in a new git worktree").check();
  await inspect("new-job");
  await press("Submit");

  const timeline = region("Timeline");
  await see("I will read the retry loop first", timeline);
  await see(/^upload\.go$/, timeline);
  await seeState("running");
  await cue("finish-job");
  await seeState("succeeded");
  await see("Uploads now back off", timeline);
  await seeState("succeeded", region("Attempts"));
  await timeline.getByRole("button", { name: "git diff --stat" }).click();
  await see("1 file changed", timeline);
  await inspect("job");
});

test("follow it up, read its diff, export its audit and merge it", async () => {
  await field("Follow-up").fill("Show the banner.");
  await press("Send");
  const timeline = region("Timeline");
  await see("Show the banner.", timeline);
  await timeline.getByRole("button", { name: "cat banner.html" }).click();
  await see(markup, timeline.locator("pre"));
  await seeState("succeeded", region("Attempts").locator(".spread", { hasText: "turn 2" }));
  assert.equal(await page.locator("img").count(), 0);

  await follow("Diff");
  await see("time.Sleep(wait)", page.locator(".added"));
  await inspect("job-diff");

  const [download] = await Promise.all([page.waitForEvent("download"), press("Export audit")]);
  const entries = readFileSync(await download.path(), "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  assert.ok(entries.some(({ kind, payload }) => kind === "job.message" && payload.text === "Show the banner."));

  await Promise.all([see("Merged firefly/upload-retries into main"), confirm("Merge")]);
  assert.match(readFileSync(`${repository}/upload.go`, "utf8"), /time\.Sleep\(wait\)/);
  await follow("Timeline");
  await confirm("Clean");
  assert.equal(execFileSync("git", ["-C", repository, "branch", "--list", "firefly/*"], { encoding: "utf8" }), "");
});

test("find jobs by filter and search, which the URL keeps", async () => {
  await visit("Jobs");
  await row(markup).waitFor();
  await inspect("jobs");
  await field("Search").fill("UPLOADS back");
  await gone(row(markup));
  await page.reload();
  await row("upload-retries").waitFor();
  assert.equal(await field("Search").inputValue(), "UPLOADS back");
  assert.equal(await page.locator("tbody tr").count(), 1);
  await field("State").selectOption("failed");
  await see("No job matches");
});

test("write a template, and run it through its approval", async () => {
  await visit("Workflows");
  await press("New template");
  await field("Name").fill("two-steps");
  const source = await field("Source").inputValue();
  await field("Source").fill(source.replace("steps.plan", "steps.missing"));
  await press("Save");
  await see("Carry out this plan", page.locator(".faulty"));
  await see(/^Line 10: .*missing/s, page.getByRole("alert"));
  excuse(/status of 400/);
  await inspect("template");
  await field("Source").fill(source);
  await press("Save");

  await press("Start", row("two-steps"));
  await field("task").fill("Add a health check");
  await field("Name").fill("health-check");
  await press("Start", dialog);
  await seeState("awaiting approval", page.locator(".steps"));
  await inspect("workflow");

  await visit("Overview");
  await seeState("awaiting approval", region("Needs attention"));
  await see(/of five hour quota/, region("Codex"));
  await inspect("overview");
  await follow("health-check", region("Needs attention"));
  await press("Approve");
  await seeState("succeeded");
  await visit("Workflows");
  await seeState("succeeded", row("health-check"));
  await inspect("workflows");
});

test("cancel a run, and remove its template", async () => {
  await press("Start", row("two-steps"));
  await field("task").fill("Think again");
  await press("Start", dialog);
  await button("Approve").waitFor();
  await confirm("Cancel run");
  await seeState("canceled");
  await visit("Workflows");
  await follow("two-steps", region("Templates"));
  assert.match(await field("Source").inputValue(), /Carry out this plan/);
  await confirm("Remove");
  await see("fix-bug", region("Templates"));
  assert.equal(await region("Templates").getByText("two-steps").count(), 0);
  excuse(/status of 404/); // The editor may have asked for it once more.
});

test("launch two agents, each after a preview", async () => {
  await visit("Bus");
  await press("New run");
  await field("Name").fill("release");
  await press("Create");
  await see("Nothing has been sent");
  await visit("Agents");
  for (const name of ["writer", "reviewer"]) {
    await press("Launch…");
    await see("/bin/bash --norc", dialog);
    await field("Name").fill(name);
    if (name === "writer") {
      await inspect("launch");
    }
    await press("Launch", dialog);
    await seeState("running", row(name));
    await gone(dialog);
  }
  await inspect("agents");
});

test("send a message, read it in a terminal, and see its receipt advance", async () => {
  await visit("Bus");
  await follow("release");
  await field("reviewer").check();
  await field("Message").fill(`Is this banner safe to ship? ${markup}`);
  await press("Send");
  const receipt = page.locator(".receipt", { hasText: "to reviewer" });
  await seeState("on node", receipt);
  await visit("Terminals");
  await press("Open writer");
  await see("bash-", region("writer"));
  await press("Open reviewer");
  await see("bash-", region("reviewer"));

  // The inbox is read only on a signal, so that the receipt is seen to advance while it is shown.
  const id = (prefix: string) => `$("$FIREFLY_AGENT_TOOL" list | grep -o '${prefix}_[a-z0-9]*' | head -1)`;
  await type("reviewer", `d=${id("dlv")} m=${id("msg")}; clear; "$FIREFLY_AGENT_TOOL" list`);
  await see("Is this banner safe", region("reviewer"));
  const reply = `echo '{"text":"No: it runs a script. Escape it first."}' | "$FIREFLY_AGENT_TOOL" send --recipient operator --reply-to $m`;
  await type(
    "reviewer",
    `echo waiting-$((6*7)); until [ -e signal ]; do sleep 0.2; done; "$FIREFLY_AGENT_TOOL" read $d; ${reply}`,
  );
  await see("waiting-42", region("reviewer"));

  await type("writer", String.raw`printf '\e[38;2;255;200;10m%s\e[0m\n' amber-$((6*7))`);
  await see("amber-42", region("writer"));
  // Rows are drawn anew all the time, so the span is found and read in one step.
  await page.waitForFunction(() =>
    [...document.querySelectorAll(".xterm-rows span")].some(
      (span) => getComputedStyle(span).color === "rgb(255, 200, 10)",
    ),
  );
  await type("writer", String.raw`printf '\e]52;c;%s\a' "$(printf 'caf\303\251' | base64)"`);
  for (const deadline = Date.now() + 60_000; (await page.evaluate(() => navigator.clipboard.readText())) !== "café"; ) {
    assert.ok(Date.now() < deadline, "the copy did not reach the clipboard");
    await page.waitForTimeout(50);
  }
  await inspect("terminals");
  await page.keyboard.press("Shift+Escape");
  await page.keyboard.press("Enter");
  await gone(region("writer"));

  await visit("Bus");
  await inspect("bus");
  await follow("release");
  await seeState("on node", receipt);
  await cue("signal");
  await seeState("read", receipt);
  await see("Escape it first", page.locator(".reply"));
  await seeState("unread", page.locator(".reply"));
  await see(markup, region("Messages"));
  await inspect("bus-run");
  await press("Mark read");
  await gone(button("Mark read"));
  await press("Reply", page.locator(".reply"));
  await field("Message", region("Reply to reviewer")).fill("Thank you.");
  await press("Send");
  await see("to reviewer", page.locator(".reply", { hasText: "Thank you." }));
});

test("a detached agent runs on, and its refusals show", async () => {
  await visit("Agents");
  await seeState("running", row("writer"));
  await follow("Terminal", row("writer"));
  await see("amber-42", region("writer"));
  await type(
    "writer",
    `echo '{"text":"Hi"}' | "$FIREFLY_AGENT_TOOL" send --recipient nobody --idempotency-key greeting-$((6*7))`,
  );
  await see("not_found", region("writer"));
  await visit("Agents");
  await follow("writer");
  await see("not_found", row("greeting-42"));
  await see("nobody", row("greeting-42"));
  await inspect("agent");
});

test("stop the agents, then close and archive their run", async () => {
  await confirm("Stop", heading);
  await seeState("stopped");
  await see("greeting", region("Its last screen"));
  await visit("Agents");
  await confirm("Stop", row("reviewer"));
  await seeState("stopped", row("reviewer"));
  await visit("Bus");
  await follow("release");
  await confirm("Close run");
  await confirm("Archive");
  await seeState("archived");
});

test("make a token, rotate it and revoke it", async () => {
  await visit("Tokens");
  await press("New token");
  await field("Name").fill(`editor ${markup}`);
  await inspect("new-token");
  await press("Create");
  const takeSecret = async () => {
    const shown = page.getByRole("dialog", { name: "The secret of" });
    const secret = await shown.locator("pre").innerText();
    await press("Close", shown);
    return secret;
  };
  const statusFor = async (secret: string) =>
    (await fetch(`${setting("ORIGIN")}/v1/models`, { headers: { "x-api-key": secret } })).status;
  const first = await takeSecret();
  assert.equal(await statusFor(first), 200);
  await confirm("Rotate", row("editor"));
  const second = await takeSecret();
  assert.equal(await statusFor(first), 401);

  await press("Revoke", row("editor"));
  await press("Go back");
  assert.equal(await statusFor(second), 200, "it was revoked without a yes");
  await confirm("Revoke", row("editor"));
  await seeState("revoked", row(markup));
  assert.equal(await statusFor(second), 401);
  await inspect("tokens");
});

test("signing out ends the browser's token", async () => {
  const { secret } = await page.evaluate(() => JSON.parse(localStorage.getItem("firefly.session") ?? ""));
  await press("Sign out");
  await see("You are signed out");
  assert.equal((await fetch(`${setting("ORIGIN")}/v1/models`, { headers: { "x-api-key": secret } })).status, 401);
  excuse(/status of 401/);
});
