import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { after, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";

const site = fileURLToPath(new URL("../../dist/site", import.meta.url));
const screenshots = fileURLToPath(new URL("../../.cache/screenshots", import.meta.url));
const origin = "http://localhost";
const patience = 120_000;

mkdirSync(screenshots, { recursive: true });
const browser = await chromium.launch({
  executablePath: execFileSync("which", ["chromium"], { encoding: "utf8" }).trim(),
  args: ["--enable-unsafe-swiftshader"],
  timeout: patience,
});
after(() => browser.close());

// Pages come straight from the built files, and any other request fails the test.
async function open(t, path, options = {}, initScript = "") {
  const context = await browser.newContext({ viewport: { width: 1100, height: 900 }, ...options });
  context.setDefaultTimeout(patience);
  const faults = [];
  await context.route("**/*", (route) => {
    const url = new URL(route.request().url());
    if (url.origin === origin) {
      return route.fulfill({ path: site + url.pathname.replace(/\/$/, "/index.html") });
    }
    faults.push(`a request to ${url}`);
    return route.abort();
  });
  await context.addInitScript(initScript);
  const page = await context.newPage();
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  t.after(async () => {
    await context.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(origin + path);
  return page;
}

async function moves(page) {
  const before = await page.locator(".illustration").screenshot();
  await sleep(700);
  return !before.equals(await page.locator(".illustration").screenshot());
}

test("the illustration moves until it is paused", async (t) => {
  const page = await open(t, "/");
  await page.getByRole("button", { name: "Pause" }).waitFor();
  assert.ok(await moves(page));
  await page.getByRole("button", { name: "Pause" }).click();
  await page.screenshot({ path: `${screenshots}/site-home.png`, fullPage: true });
  assert.ok(!(await moves(page)));
});

test("it stays still under reduced motion", async (t) => {
  const page = await open(t, "/", { reducedMotion: "reduce", colorScheme: "dark" });
  await page.getByRole("button", { name: "Play" }).waitFor();
  await page.screenshot({ path: `${screenshots}/site-home-dark.png` });
  assert.ok(!(await moves(page)));
});

for (const [missing, options, initScript] of [
  ["script", { javaScriptEnabled: false }, ""],
  ["WebGL", {}, "HTMLCanvasElement.prototype.getContext = () => { window.asked = true; return null; }"],
]) {
  test(`a still picture stands in without ${missing}`, async (t) => {
    const page = await open(t, "/", options, initScript);
    if (initScript) {
      await page.waitForFunction("window.asked");
    }
    await page.screenshot({ path: `${screenshots}/site-without-${missing}.png` });
    assert.ok(await page.getByRole("img", { name: /bridge/ }).evaluate((image) => image.naturalWidth > 0));
    assert.equal(await page.locator(".illustration :is(button, canvas.live)").count(), 0);
  });
}

test("search finds a page, whose placeholders are text", async (t) => {
  const page = await open(t, "/quick-start.html", {}, "");
  await page.waitForFunction("document.querySelector('#app').__vue_app__");
  await page.getByRole("button", { name: "Search" }).click();
  await page.getByRole("searchbox").fill("write a template");
  await page
    .getByRole("link", { name: /Write a template/ })
    .first()
    .click();
  await page.getByText("{{run.diff}}").first().waitFor();
  await page.screenshot({ path: `${screenshots}/site-page.png`, animations: "disabled" });
});

for (const name of ["index", "configuration"]) {
  test(`${name} fits a phone`, async (t) => {
    const page = await open(t, `/${name}.html`, { viewport: { width: 390, height: 844 }, reducedMotion: "reduce" });
    await page.screenshot({ path: `${screenshots}/site-phone-${name}.png` });
    assert.equal(await page.evaluate("document.documentElement.scrollWidth"), 390);
  });
}
