// Coming back to finished work: reading it, correcting it and landing it. Then what must not be lost on the way.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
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
  type,
  visit,
} from "./browser.ts";

const repository = setting("REPOSITORY");
const git = (...args: string[]) => execFileSync("git", ["-C", repository, ...args], { encoding: "utf8" });
const open = (...parts: string[]) => page.goto(`${setting("ORIGIN")}/#/${parts.join("/")}`);
const submit = async (name: string, ...args: string[]): Promise<string> =>
  JSON.parse(await firefly("job", "submit", "--json", "--name", name, ...args)).id;
const inWorktree = ["--workspace", repository, "--worktree"];
const secret = () => page.evaluate(() => JSON.parse(localStorage.getItem("firefly.session") ?? "").secret);
const statusFor = async (key: string) =>
  (await fetch(`${setting("ORIGIN")}/v1/models`, { headers: { "x-api-key": key } })).status;

await signIn(page);

test("review, comment, repair and land, then discard the next, by keyboard", async () => {
  await submit("notes", ...inWorktree, "--wait", "--check", "! grep -r TODO 'plan b'", "Write the notes");
  await submit("junk", ...inWorktree, "--wait", "Write some junk");
  await visit("Review");
  await seeState("passed", region(repository));
  await see("+1", region(repository));
  await page.waitForFunction(() => document.title.startsWith("(2) "));
  await inspect("review-list");

  await page.keyboard.press("]");
  await see("plan b/notes.txt", region("Patch"));
  await see("notes", page.locator(".markdown strong"));
  await see(markup, page.locator(".markdown"));
  await see("package", page.locator(".syntax-keyword"));
  await press("Comment on plan b/notes.txt, line 1");
  await page.keyboard.type("Say plainly when");
  await press("Side by side");
  await page.reload();
  await press("Comment on notes.go, line 1");
  await page.keyboard.type("Name it well");
  await inspect("review");
  await field("Read notes.go").check();
  await gone(page.locator(".syntax-keyword"));
  await press("Send 2 comments");
  await see("on Monday", region("Patch"));
  assert.ok(await field("Read notes.go").isChecked());
  assert.match(
    await firefly("job", "log", "notes"),
    /plan b\/notes.txt, line 1.*Soon.*Say plainly when.*Name it well.*TODO/s,
  );

  await firefly("job", "wait", "notes");
  await page.reload();
  await button("Land").waitFor();
  await page.waitForFunction(() => document.title.startsWith("(2) "));
  await see("on Monday", region("Patch"));
  await page.keyboard.press("l");
  await page.getByRole("heading", { name: "junk", level: 1 }).waitFor();
  await page.keyboard.press("d");
  await press("Discard", dialog);
  await see("Nothing to review");
  await firefly("job", "wait", "notes");
  await see("Nothing is waiting to land");
  assert.equal(git("show", "main:plan b/notes.txt"), "on Monday\n");
  assert.equal(git("branch", "--list", "firefly/junk"), "");

  await visit("Jobs");
  await follow("notes");
  await seeState("merged");
  await see("Landed on main", region("Timeline"));
  await see("Repair 1", region("Timeline"));
  const { worked_seconds, started_at, ended_at } = JSON.parse(await firefly("job", "show", "--json", "notes"));
  assert.ok(worked_seconds * 1000 > Date.parse(ended_at) - Date.parse(started_at));
  await see(`${worked_seconds.toFixed(1)} s`, region("Details"));
  excuse(/status of 4\d\d/); // The diff may be asked for once more, as its worktree goes.
});

test("an approval shows its exact command, and its output has colour", async () => {
  const id = await submit("asker", "--scratch", "--profile", "claude", "--approvals", "ask", "Print in colour");
  await visit("Attention");
  await see(String.raw`printf '\033[31mred\033[0m'`, region("asker asks"));
  await inspect("approval");
  await press("Approve");
  await see("Nothing needs you");
  await open("jobs", id);
  await region("Timeline").getByRole("button", { name: "printf" }).click();
  await see(/^red$/, page.locator(".ansi-red"));
  await seeState("succeeded");
  await confirm("Clean");
  await seeState("cleaned");
  assert.deepEqual(await page.locator(".page-head button").allTextContents(), ["Export audit"]);
  assert.equal(await region("Details").getByText("Workspace").count(), 0);
  excuse(/status of 4\d\d/); // The request may be asked for once more after its answer.
});

test("a graph with a failed item, and the attempts of a best-of", async () => {
  const start = async (...args: string[]) =>
    JSON.parse(await firefly("workflow", "start", "--json", ...inWorktree, ...args)).id;
  await open("workflows", await start(setting("GRAPH")));
  await seeState("failed");
  await see("2 of 3, 1 failed", field("Graph of the steps"));
  await seeState("failed", page.locator(".steps .spread", { hasText: "three" }));
  await inspect("graph");
  await open(
    "workflows",
    await start("best-of", "--input", "profiles=codex,codex", "--input", "task=Write some junk"),
    "attempts",
  );
  await see("There it is", region("Attempt 2"));
  await seeState("succeeded");
  await seeState("kept", region("Attempt 1"));
  await inspect("attempts");
  excuse(/status of 4\d\d/); // A fork's diff may be asked for as the fork goes.
});

test("schedules and usage", async () => {
  await firefly(
    "job",
    "submit",
    "--name",
    "nightly",
    "--cron",
    "0 3 * * *",

    "--scratch",
    "Say hello",
  );
  await visit("Schedules");
  await press("Run now", region("nightly"));
  await seeState("succeeded", region("nightly"));
  await press("Pause", region("nightly"));
  await seeState("paused", region("nightly"));
  const unnamed = await firefly("job", "submit", "--cron", "0 4 * * *", "--scratch", "Say hello");
  await seeState("active", region(unnamed));
  await press("Remove", region(unnamed));
  await press("Go back", page.getByRole("dialog", { name: `Remove ${unnamed}?` }));
  await inspect("schedules");
  await visit("Tokens");
  await press("New token");
  await field("Name").fill("capped");
  await field("Budget").fill("2000000");
  await press("Create");
  await press("Close", page.getByRole("dialog", { name: "The secret of" }));
  await visit("Usage");
  await see("0 of 2M this day", region("Budgets"));
  await see(repository, region("By project"));
  const { total } = JSON.parse(await firefly("usage", "--json"));
  await see(new RegExp(`^${total.requests}$`), region("Requests"));
  await inspect("usage");
});

test("an interrupted job needs attention", async () => {
  await submit("cut-off", "--scratch", "Work for ever");
  await cue("kill-worker");
  await visit("Attention");
  await follow("cut-off");
  await seeState("interrupted");
  await inspect("interrupted");
});

test("drafts outlast Esc and leaving, and a lost reply makes no second job", async () => {
  await visit("Playground");
  assert.equal(await field("Model").inputValue(), "bridge/codex");
  await firefly("scheduler", "pause");
  await see("The scheduler is paused");
  await firefly("scheduler", "resume");
  await field("Message").fill("Hello");
  await press("Send");
  await page.keyboard.type("thanks");
  await see("This answer is scripted");
  await visit("Jobs");
  await press("New job");
  await field("Prompt").fill("Only once");
  await page.keyboard.press("Escape");
  await press("New job");
  await page.route("**/v1/bridge/jobs", (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await press("Submit");
  await see("cannot be reached", dialog);
  await press("Submit");
  await seeState("succeeded");
  assert.equal((await firefly("job", "list")).match(/Only once/g)?.length, 1);
  await visit("Playground");
  assert.equal(await field("Message").inputValue(), "thanks");
  excuse(/net::ERR_/);
});

test("a template is not replaced without a question", async () => {
  await visit("Workflows");
  await press("New template");
  await field("Name").fill("mine");
  await press("Save");
  await press("New template");
  await field("Name").fill("mine");
  await field("Source").fill('steps = [{id = "second", prompt = "Hi"}]');
  await press("Save");
  await see("There is already a template mine");
  await field("Replace this version of mine").check();
  await press("Save");
  await follow("mine", row("second"));
  await field("Source").fill('steps = [{id = "third", prompt = "Hi"}]');
  await cue("change-template");
  await visit("Workflows");
  await follow("mine", row("lint → parts"));
  assert.match(await field("Source").inputValue(), /third/);
  await press("Save");
  await see("has been changed elsewhere");
});

test("a terminal takes Shift+Enter and the wheel, comes back, and shows a crash", async () => {
  await visit("Agents");
  await press("Launch…");
  await field("New run").fill("day");
  await page.getByLabel("Work in a new git worktree").check();
  await press("Launch", dialog);
  await follow("Terminal", row("shell"));
  const tile = region("shell");
  await see("bash-", tile);
  await type("shell", "echo work > work; seq 1001 1100; read -rn2 keys; printf 'got-%q\\n' \"$keys\"");
  await see("1100", tile);
  await page.keyboard.press("Shift+Enter");
  await see(String.raw`got-$'\E`, tile);
  await page.mouse.wheel(0, -3000);
  await see(/^1002\s*$/, tile);
  await page.mouse.wheel(0, 3000);
  await page.keyboard.press("Control+b");
  await page.keyboard.press("d");
  await press("Reconnect");
  await visit("Nodes");
  await visit("Terminals");
  await see("got-", tile);

  // What is typed while a message is on its way stays, and so does a draft when the last agent ends.
  await visit("Bus");
  await follow("day", page.getByRole("main"));
  await field("shell").check();
  await field("Message").fill("First.");
  await page.route(
    "**/messages",
    async (route) => {
      await field("Message").fill("First.Second.");
      await route.continue();
    },
    { times: 1 },
  );
  await press("Send");
  await see("It waits in the inbox");
  await page.waitForFunction(() => document.querySelector("textarea")?.value === "Second.");
  await visit("Terminals");
  await see("got-", tile);
  await type("shell", "kill -9 $$");
  await seeState("crashed", tile);
  await visit("Attention");
  await follow("shell");
  await see(/It crashed|SIGKILL|killed/, page.locator(".notice.bad"));
  await button("Remove").waitFor();

  await press("Clean");
  await press("Clean", dialog);
  await see("Merge that first, or tick the box", dialog);
  await press("Go back");
  excuse(/status of 4\d\d/);

  await follow("day");
  await see("Every agent in this run has ended");
  assert.equal(await field("Message").inputValue(), "Second.");
  await confirm("Close run");
  await press("Archive");
  await see("may have unmerged work", dialog);
  await press("Archive", dialog);
  await seeState("archived");
  await visit("Review");
  await follow("shell");
  await see("work", region("Patch"));
});

test("a diff of 500 files and 50,000 lines draws only what is near", async (t) => {
  const id = await submit("big", ...inWorktree, "--wait", "Write a great deal");
  await visit("Nodes");
  const opening = await page.evaluate(async (id) => {
    const start = performance.now();
    location.hash = `/review/${id}`;
    while (!document.querySelector(".added")) {
      await new Promise(requestAnimationFrame);
    }
    return (await new Promise(requestAnimationFrame)) - start;
  }, id);
  const frames = await region("Patch").evaluate(async (box) => {
    const times: number[] = [];
    for (let last = await new Promise(requestAnimationFrame); times.length < 200; ) {
      box.scrollBy(0, 100);
      const now = await new Promise(requestAnimationFrame);
      times.push(now - last);
      last = now;
    }
    return times.sort((a, b) => a - b);
  });
  t.diagnostic(
    `the diff opens in ${opening.toFixed(0)} ms; the median frame takes ${frames[100]?.toFixed(1)} ms, and the 95th percentile ${frames[190]?.toFixed(1)} ms`,
  );
  await press("f400.go", region("Files"));
  await see("big/f400.go", region("Patch"));
  assert.ok((await page.locator(".line").count()) < 1000);
});

test("a read-only link sees everyone's work, and a narrower one says what it lacks", async () => {
  const viewer = await newPage();
  await viewer.goto(await firefly("console", "--print-url", "--read-only"));
  await follow("cut-off", viewer.getByRole("region", { name: "Needs attention" }));
  await see("cannot act on it", viewer);
  await see("Work for ever", viewer.getByRole("region", { name: "Timeline" }));
  assert.deepEqual(await viewer.locator("main").getByRole("button").allTextContents(), ["Export audit"]);
  await viewer.close();
  const narrow = await newPage();
  await signIn(narrow, "jobs:read");
  await see("This view is limited", narrow);
  await narrow.close();
});

test("signing in twice and then out leaves no token, and a used link blocks nobody", async () => {
  const [first, link] = [await secret(), await firefly("console", "--print-url")];
  await page.goto("about:blank");
  await page.goto(link);
  await see("Needs attention");
  const second = await secret();
  await page.goto(link);
  await see("still signed in as before");
  await press("Sign out");
  await see("You are signed out");
  assert.deepEqual([await statusFor(first), await statusFor(second)], [401, 401]);
  excuse(/status of 401/);
});
