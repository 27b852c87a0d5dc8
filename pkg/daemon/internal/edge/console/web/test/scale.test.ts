// What is asserted is how much is fetched and drawn. The times depend on the machine, and are only reported.

import assert from "node:assert/strict";
import { test } from "node:test";
import { cue, excuse, field, firefly, follow, gone, page, region, row, see, signIn, visit } from "./browser.ts";

const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1] ?? 0;
const elements = () => page.locator("main *").count();

/** The requests that the page makes to a route while something is done. */
async function requestsTo(route: string, during: () => Promise<unknown>): Promise<number> {
  let requests = 0;
  const count = (request: { url(): string }) => {
    requests += Number(new URL(request.url()).pathname.endsWith(route));
  };
  page.on("request", count);
  await during();
  page.off("request", count);
  return requests;
}

/** The time from following the link to Jobs until its rows are drawn. */
const timeToRows = () =>
  page.evaluate(async () => {
    const start = performance.now();
    location.hash = "/jobs";
    while (!document.querySelector("tbody tr")) {
      await new Promise(requestAnimationFrame);
    }
    return performance.now() - start;
  });

async function openList() {
  const times: number[] = [];
  const requests: number[] = [];
  for (let sample = 0; sample < 11; sample++) {
    await visit("Nodes");
    requests.push(await requestsTo("/jobs", async () => times.push(await timeToRows())));
  }
  const cost = { requests: median(requests), rows: await page.locator("tbody tr").count(), elements: await elements() };
  return { cost, ms: median(times).toFixed(0) };
}

const devtools = await page.context().newCDPSession(page);
await devtools.send("Performance.enable");

/** The CPU time of the page's main thread, which a busy machine does not stretch. */
async function busyMs(): Promise<number> {
  const { metrics } = await devtools.send("Performance.getMetrics");
  return 1000 * Number(metrics.find(({ name }) => name === "ThreadTime")?.value);
}

await signIn(page);

test("the list costs the same with 100,000 jobs as with 100", async (t) => {
  const few = await openList();
  await cue("store-100000-jobs");
  await row("Stored job 100000").waitFor();
  await gone(page.getByText("Disconnected"));
  excuse(/net::ERR_/);
  const many = await openList();
  t.diagnostic(`the list takes ${few.ms} ms with 100 jobs, and ${many.ms} ms with 100,000`);
  assert.deepEqual(many.cost, few.cost);
  assert.deepEqual([many.cost.requests, many.cost.rows], [1, 50]);

  await follow("Older");
  await row("Stored job 99950").waitFor();
  assert.equal(await page.evaluate(() => scrollY), 0);
  assert.equal(await page.locator("tbody tr").count(), 50);
});

test("a search shows recent jobs before it has looked at the older ones", async () => {
  await page.route(/search=.*after=|after=.*search=/, () => {}); // The later pages never come.
  await field("Search").fill("job 99999");
  await row("Stored job 99999").waitFor();
  await see("Searching older jobs");
  await page.unrouteAll();
});

test("a search reaches the oldest job", async (t) => {
  const start = performance.now();
  await field("Search").fill("long-haul");
  await row("long-haul").waitFor();
  t.diagnostic(`searching 100,000 jobs takes ${(performance.now() - start).toFixed(0)} ms`);
});

test("a timeline of 10,000 calls draws only those near the view", async (t) => {
  const timeline = region("Timeline");
  const start = performance.now();
  await follow("long-haul");
  await see(/^step 10000$/, timeline);
  t.diagnostic(`the timeline opens in ${(performance.now() - start).toFixed(0)} ms`);

  await timeline.evaluate((box) => box.scrollTo(0, box.scrollHeight / 2));
  await see(/^step 5005$/, timeline);
  const before = await busyMs();
  const frames = await timeline.evaluate(async (box) => {
    const times: number[] = [];
    for (let last = await new Promise(requestAnimationFrame); times.length < 300; ) {
      box.scrollBy(0, -100);
      const now = await new Promise(requestAnimationFrame);
      times.push(now - last);
      last = now;
    }
    return times.sort((a, b) => a - b);
  });
  t.diagnostic(
    `scrolling 100 px a frame, the median frame takes ${median(frames).toFixed(1)} ms, and the 95th percentile ${frames[285]?.toFixed(1)} ms`,
  );
  t.diagnostic(`each frame costs the page ${(((await busyMs()) - before) / frames.length).toFixed(1)} ms of CPU`);
  await timeline.press("Home");
  await see(/^step 2$/, timeline);
  assert.ok((await timeline.getByRole("button").count()) <= 200);
  assert.ok((await elements()) < 3000);
});

test("news of that job fetches only its last page of calls", async () => {
  const timeline = region("Timeline");
  const firstPages: string[] = [];
  page.on("request", (request) => /\/tools\?(?!.*after=)/.test(request.url()) && firstPages.push(request.url()));
  await timeline.press("End");
  await see(/^step 10000$/, timeline);
  await firefly("job", "send", "long-haul", "Anything else?");
  await see("This answer is scripted", timeline);
  assert.deepEqual(firstPages, []);
});
