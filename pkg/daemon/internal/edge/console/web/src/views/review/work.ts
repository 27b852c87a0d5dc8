// Finished work that has not landed, in one form, whatever did it.

import { get, type Schemas } from "../../lib/api";
import { type Item, nounOf } from "../../lib/attention";
import { sizeOf } from "../../lib/patch";
import { jobTitle } from "../jobs/list";
import type { Fated, Owner } from "../workspace";

export interface Work extends Owner, Fated {
  name: string;
  branch?: string;
  project?: string;
  state?: string;
  check?: Schemas["Check"];
  change?: Schemas["ChangeSize"];
  error?: Schemas["Error"];
  result?: Schemas["Result"];
}

const ownerOf = (id: string): Work["of"] =>
  id.startsWith("job_") ? "jobs" : id.startsWith("wf_") ? "workflows" : "agents";

export async function readWork(id: string): Promise<Work> {
  const of = ownerOf(id);
  if (of === "jobs") {
    const job = await get("jobs/{id}", { id });
    return { ...job, of, name: jobTitle(job) };
  }
  const work = await get(`${of}/{id}`, { id });
  // Only a job's record has its size.
  const hasWorktree = work.branch && !work.cleaned;
  const diff = hasWorktree ? await get(`${of}/{id}/diff`, { id, max_bytes: 1 }).catch(() => undefined) : undefined;
  return {
    ...work,
    of,
    name: work.name || ("template" in work ? work.template : id),
    change: diff && sizeOf(diff.files),
  };
}

/** Returns a reader of the work among some attention items, oldest first. It asks only about those that are new. */
export function unlanded(): (items: Item[]) => Promise<Work[]> {
  const known = new Map<string, Work>();
  async function read(item: Item) {
    const key = JSON.stringify(item);
    known.set(key, known.get(key) ?? (await readWork(item.id)));
    return known.get(key) as Work;
  }
  const isWork = (item: Item) =>
    ["unmerged", "failed", "crashed"].includes(item.kind) && ["job", "workflow", "agent"].includes(nounOf(item) ?? "");
  return async (items) =>
    (await Promise.all(items.filter(isWork).toReversed().map(read))).filter(
      ({ branch, change }) => branch && change?.files !== 0,
    );
}
