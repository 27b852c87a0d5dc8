// What jobs, workflows and agents have in common: a place to work in, and the changes made there.

import { GitMerge, Trash2 } from "lucide-preact";
import { get, post, type Schemas } from "../lib/api";
import { all } from "../lib/lists";
import { useLive } from "../lib/live";
import { may } from "../lib/session";
import { Confirm } from "../ui/action";
import { Diff } from "../ui/diff";
import { Check, Input, type Option, Select } from "../ui/fields";
import type { Fields } from "../ui/form";
import { Loaded, Notice } from "../ui/notice";
import { Time } from "../ui/time";
import { toast } from "../ui/toast";

interface Owner {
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
  <Check label="Work in a new git worktree" name="worktree" hint="Your checkout changes only when you merge." />
);

/** The fields that say where and how work runs. */
export function PlaceFields() {
  return (
    <>
      <div class="fields">
        <Input label="Name" name="name" hint="Optional" />
        <Choice label="Profile" name="profile" fallback="The default" list={listProfiles} />
        <Choice label="Node" name="node" fallback="local" list={listRemoteNodes} />
      </div>
      <Input label="Workspace" name="workspace" hint="An absolute path, or empty for a private folder" />
      <WorktreeField />
    </>
  );
}

export const readPlace = ({ optional, checked }: Fields) => ({
  name: optional("name"),
  profile: optional("profile"),
  node: optional("node"),
  workspace: optional("workspace"),
  worktree: checked("worktree"),
});

export function Changes({ of, id }: Owner) {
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
          <Diff diff={diff} />
        </>
      )}
    </Loaded>
  );
}

/** The facts that say whether a workspace was merged, and cleaned. */
export const fateFacts = ({ merged, cleaned }: { merged?: Schemas["Merged"]; cleaned?: Schemas["Cleaned"] }) => ({
  Merged: merged && `into ${merged.into}, as ${merged.commit.slice(0, 12)}`,
  Cleaned: cleaned && <Time at={cleaned.at} />,
  "Saved as": cleaned?.saved && <code>{cleaned.saved}</code>,
});

export function Merge({ of, id, branch }: Owner & { branch: string }) {
  async function merge() {
    const { outcome, into, warning } = await post(`${of}/{id}/merge`, { id, body: {} });
    const done = outcome === "up_to_date" ? `${into} already has all of ${branch}.` : `Merged ${branch} into ${into}.`;
    toast(warning ? `${done} Warning: ${warning}` : done);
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

export function Clean({ of, id, branch }: Owner & { branch: string }) {
  async function clean({ checked }: Fields) {
    const removed = await post(`${of}/{id}/clean`, { id, body: { force: checked("force") } });
    const saved = removed.saved ? ` Its work is saved as commit ${removed.saved.slice(0, 12)}.` : "";
    toast(removed.workspace || removed.branch ? `Removed ${branch}.${saved}` : "There was nothing left to remove.");
  }
  return (
    <Confirm
      label="Clean"
      icon={Trash2}
      question={`Remove ${branch}?`}
      consequence="The worktree and its branch are deleted."
      run={clean}
    >
      <Check label="Even if it has unmerged work, which is first saved in a commit" name="force" />
    </Confirm>
  );
}
