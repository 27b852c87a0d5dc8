// What jobs, workflows and agents have in common: a place to work in, and the changes made there.

import { GitMerge, Trash2 } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { get, post, type Schemas } from "../lib/api";
import { messageOf } from "../lib/http";
import { all } from "../lib/lists";
import { useLive } from "../lib/live";
import { may } from "../lib/session";
import { Confirm } from "../ui/action";
import { Diff } from "../ui/diff/diff";
import { Check, Input, NumberInput, type Option, Select } from "../ui/fields";
import type { Fields } from "../ui/form";
import { Loaded, Notice } from "../ui/notice";
import { State } from "../ui/state";
import { Time } from "../ui/time";
import { toast } from "../ui/toast";

export interface Owner {
  of: "jobs" | "workflows" | "agents";
  id: string;
}

/** A choice among names where the viewer may list them, and otherwise a text field. */
function Choice(props: { label: string; name: string; fallback: string; list: () => Promise<string[]> }) {
  const { label, name, fallback, list } = props;
  const listable = may("jobs:read", "workflows:read", "agents:read");
  const { value = [] } = useLive(async () => (listable ? list() : []));
  const options: Option[] = [["", fallback], ...value];
  return listable ? (
    <Select label={label} name={name} options={options} />
  ) : (
    <Input label={label} name={name} hint={fallback} />
  );
}

const listProfiles = async () => (await get("status")).profiles.map(({ name }) => name);
const listRemoteNodes = async () =>
  (await all((page) => get("nodes", page))).filter(({ ssh }) => ssh).map(({ name }) => name);

export const WorktreeField = () => (
  <>
    <Check label="Work in a new git worktree" name="worktree" hint="Your checkout changes only when you merge." />
    <Check
      label="Land it when it is done"
      name="land"
      hint="It needs a worktree. The work is checked again on your branch first."
    />
  </>
);

/** The fields that say where and how work runs. */
export function PlaceFields({ children }: { children?: ComponentChildren }) {
  return (
    <>
      <div class="fields">
        <Input label="Name" name="name" hint="Optional" />
        <Choice label="Profile" name="profile" fallback="The default" list={listProfiles} />
        <Choice label="Node" name="node" fallback="local" list={listRemoteNodes} />
      </div>
      <Input label="Workspace" name="workspace" hint="An absolute path, or empty for a private folder" />
      <WorktreeField />
      <details>
        <summary>More options</summary>
        <div class="fields">
          <Input label="Check" name="check" hint="The project's" />
          <NumberInput label="Repairs" name="repairs" hint="3" />
          <Input label="Protected paths" name="protect" hint="Patterns, with commas between" />
          <Input label="Start from" name="base" hint="HEAD" />
          <NumberInput label="Budget" name="budget" hint="In tokens" />
          {children}
        </div>
      </details>
    </>
  );
}

export const readPlace = ({ optional, checked, number }: Fields) => ({
  name: optional("name"),
  profile: optional("profile"),
  node: optional("node"),
  workspace: optional("workspace"),
  worktree: checked("worktree"),
  land: checked("land") ? {} : undefined,
  check: optional("check"),
  repairs: number("repairs"),
  protect: optional("protect")
    ?.split(",")
    .map((pattern) => pattern.trim())
    .filter(Boolean),
  base: optional("base"),
  budget: number("budget"),
});

export function Changes({ of, id, commentable }: Owner & { commentable?: boolean }) {
  const live = useLive((signal) => get(`${of}/{id}/diff`, { id, signal }), {
    on: ["job.", "workflow.", "agent."],
    subject: id,
    rest: 2000,
  });
  return (
    <Loaded live={live}>
      {(diff) => (
        <>
          <Notice text={diff.warnings?.join("\n")} />
          <Diff id={id} diff={diff} commentable={commentable} />
        </>
      )}
    </Loaded>
  );
}

export interface Fated {
  landing?: Schemas["Landing"];
  merged?: Schemas["Merged"];
  cleaned?: Schemas["Cleaned"];
}

/** What has become of some work, beside its title. */
export const Fate = ({ landing, merged, cleaned }: Fated) => (
  <>
    {merged ? (
      <State of="merged" />
    ) : (
      landing && landing.state !== "pending" && <State of={`landing ${landing.state}`} />
    )}
    {cleaned && <State of="cleaned" />}
  </>
);

/** The facts that say whether a workspace was merged, and cleaned. */
export const fateFacts = ({ merged, cleaned }: Fated) => ({
  Merged: merged && `into ${merged.into}, as ${merged.commit.slice(0, 12)}`,
  Cleaned: cleaned && <Time at={cleaned.at} />,
  "Saved as": cleaned?.saved && <code>{cleaned.saved}</code>,
});

export function Merge({ of, id, branch }: Owner & { branch: string }) {
  async function merge() {
    const { outcome, into, warnings } = await post(`${of}/{id}/merge`, { id, body: {} });
    const done = outcome === "up_to_date" ? `${into} already has all of ${branch}.` : `Merged ${branch} into ${into}.`;
    toast(warnings?.length ? `${done} Warning: ${warnings.join("; ")}` : done);
  }
  return (
    <Confirm
      label="Merge"
      icon={GitMerge}
      question={`Merge ${branch}?`}
      consequence="It goes into the branch that your checkout is on. A conflict changes nothing."
      harmless
      run={merge}
    />
  );
}

/** The sentence that follows the news of a clean, if that saved any work. */
export const savedNote = ({ saved }: Schemas["CleanReport"]) =>
  saved ? ` Its work is saved as commit ${saved.slice(0, 12)}.` : "";

export function Clean({ of, id, branch }: Owner & { branch: string }) {
  async function clean({ checked }: Fields) {
    const removed = await post(`${of}/{id}/clean`, { id, body: { force: checked("force") } }).catch((error) => {
      throw messageOf(error).includes("--force")
        ? new Error("It has work that would be lost. Merge that first, or tick the box.")
        : error;
    });
    const saved = savedNote(removed);
    toast(removed.workspace || removed.branch ? `Removed ${branch}.${saved}` : "There was nothing left to remove.");
  }
  return (
    <Confirm
      label="Clean"
      icon={Trash2}
      question={`Remove ${branch}?`}
      consequence="Its folder is deleted, and its branch if it has one."
      run={clean}
    >
      <Check label="Even if it has unmerged work, which is first saved in a commit" name="force" />
    </Confirm>
  );
}
