// What the tests share. Each is run by the Go test of its name in testing/console, which sets up the service.

import assert from "node:assert/strict";
import { execFile, execFileSync } from "node:child_process";
import { after, afterEach, beforeEach } from "node:test";
import { promisify } from "node:util";
import axe from "axe-core";
import { chromium, type Locator, type Page } from "playwright-core";

export function setting(name: string): string {
  return process.env[name] ?? assert.fail(`${name} is not set; run: make test-console`);
}

/** It shows as an image, and runs, if it is ever taken for HTML. */
export const markup = setting("MARKUP");

/** The longest wait, in milliseconds. */
const patience = Number(setting("PATIENCE"));
const desk = { width: 1280, height: 800 };
const phone = { width: 360, height: 740 };

export const firefly = async (...args: string[]) =>
  (await promisify(execFile)("firefly", args, { cwd: setting("HOME"), timeout: patience })).stdout.trim();

/** Has the Go test take one of its named steps, and waits until it has. */
export async function cue(name: string) {
  assert.ok((await fetch(`${setting("CUES")}/${name}`)).ok, `there is no cue ${name}`);
}

const browser = await chromium.launch({
  executablePath: execFileSync("which", ["chromium"], { encoding: "utf8" }).trim(),
  timeout: patience,
});
after(() => browser.close());

let faults: string[] = [];

/** Takes back the errors that a test has caused on purpose. Any other fails it. */
export function excuse(expected: RegExp) {
  faults = faults.filter((fault) => !expected.test(fault));
}

/** A page in a browser profile of its own. */
export async function newPage(): Promise<Page> {
  const context = await browser.newContext({
    viewport: desk,
    locale: "en-US",
    reducedMotion: "reduce",
    permissions: ["clipboard-read", "clipboard-write"],
  });
  context.setDefaultTimeout(patience);
  context.on("weberror", (error) => faults.push(String(error.error().stack)));
  context.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  context.on("request", (request) => {
    if (new URL(request.url()).origin !== setting("ORIGIN")) {
      faults.push(`a request to ${request.url()}`);
    }
  });
  return context.newPage();
}

export async function signIn(into: Page, ...scopes: string[]) {
  await into.goto(await firefly("console", "--print-url", ...scopes.map((scope) => `--scope=${scope}`)));
  await into.getByRole("heading", { level: 1 }).waitFor();
}

export const page = await newPage();
export const dialog = page.getByRole("dialog");
export const heading = page.locator(".page-head");

// Each test goes on from where the last one ended. After a failure, the rest would only wait in vain.
let failed = "";
beforeEach(() => assert.ok(!failed, `not tried, since this failed: ${failed}`));

afterEach(async (t) => {
  if (!failed && "passed" in t && !t.passed) {
    failed = t.name;
    await page.screenshot({
      path: `${setting("SCREENSHOTS")}/failed-${t.name.replaceAll(/\W+/g, "-")}.png`,
      caret: "initial",
    });
  }
  assert.deepEqual(faults.splice(0), []);
});

type Scope = Page | Locator;

export async function visit(name: string) {
  await page.getByRole("navigation").getByRole("link", { name, exact: true }).click();
  await page.getByRole("heading", { name, exact: true, level: 1 }).waitFor();
}

export const button = (name: string, within: Scope = page) => within.getByRole("button", { name, exact: true });
export const press = (name: string, within: Scope = page) => button(name, within).click();
export const follow = (name: string, within: Scope = page) => within.getByRole("link", { name }).first().click();
export const field = (label: string, within: Scope = page) => within.getByLabel(label, { exact: true });
export const region = (name: string) => page.getByRole("region", { name, exact: true });
export const row = (text: string) => page.getByRole("row").filter({ hasText: text }).first();
export const see = (text: string | RegExp, within: Scope = page) =>
  within.getByText(text).filter({ visible: true }).first().waitFor();
export const seeState = (state: string, within: Locator = heading) =>
  within.locator(".state").getByText(state, { exact: true }).first().waitFor();
export const gone = (locator: Locator) => locator.waitFor({ state: "detached" });

/** Presses a button that must ask first, and says yes. */
export async function confirm(name: string, within: Scope = page) {
  await press(name, within);
  await press(name, dialog);
  await gone(button("Go back"));
}

/** Types a line into a tile's terminal. */
export async function type(tile: string, line: string) {
  await region(tile).locator(".xterm").click();
  await page.keyboard.insertText(line);
  await page.keyboard.press("Enter");
}

const variants = [
  ["phone", "light", phone],
  ["dark", "dark", desk],
  ["light", "light", desk],
] as const;

const overflowing = () =>
  [document.documentElement, ...document.querySelectorAll(".card, dialog")]
    .filter((box) => box.scrollWidth > box.clientWidth + 1)
    .map((box) => box.outerHTML.slice(0, 120));

/** Checks what is shown at a phone's width and in both themes, and keeps a picture of each. */
export async function inspect(name: string, shown = page) {
  await gone(shown.locator(".loading").first());
  assert.equal(await shown.locator("img").count(), 0, "markup was rendered");
  if (!(await shown.evaluate("'axe' in window"))) {
    await shown.evaluate(axe.source);
  }
  const findings: string[] = [];
  for (const [variant, colorScheme, size] of variants) {
    await shown.emulateMedia({ colorScheme });
    await shown.setViewportSize(size);
    const { violations } = await shown.evaluate<axe.AxeResults>(
      "axe.run({ preload: false, resultTypes: ['violations'] })",
    );
    await shown.screenshot({ path: `${setting("SCREENSHOTS")}/console-${name}-${variant}.png`, caret: "initial" });
    findings.push(
      ...violations.map(({ id, nodes }) => `${variant}: ${id} in ${nodes[0]?.html}: ${nodes[0]?.failureSummary}`),
      ...(await shown.evaluate(overflowing)).map((box) => `${variant}: too wide: ${box}`),
    );
  }
  faults.push(...findings.map((finding) => `${name}, ${finding}`));
}
