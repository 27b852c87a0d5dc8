import { get, post, type Schemas } from "../lib/api";
import { useLive } from "../lib/live";
import { Action, type Fields, Opener } from "./action";
import { Check, Input } from "./fields";
import { Loaded } from "./layout";

/** The fields that say where agent work runs. */
export function PlaceFields() {
  return (
    <>
      <div class="row">
        <Input label="Profile" name="profile" hint="The default" />
        <Input label="Name" name="name" hint="Optional" />
        <Input label="Node" name="node" hint="local" />
      </div>
      <Input label="Workspace" name="workspace" hint="An absolute path, or empty for a private folder" />
      <Check label="Work in a new git worktree" name="worktree" />
    </>
  );
}

export const readPlace = ({ text }: Fields) => ({
  profile: text("profile"),
  name: text("name"),
  node: text("node"),
  workspace: text("workspace"),
  worktree: Boolean(text("worktree")),
});

const lineTones: Record<string, string> = { "+": "added", "-": "deleted", "@": "hunk" };

function Diff({ path }: { path: string }) {
  const live = useLive(() => get<Schemas["Diff"]>(`${path}/diff`), [], [path]);
  return (
    <Loaded live={live}>
      {({ patch, truncated }) => (
        <pre class="diff">
          {(patch || "Nothing has changed.").split("\n").map((line, index) => (
            <div key={index} class={lineTones[line.charAt(0)]}>
              {line || " "}
            </div>
          ))}
          {truncated && "The rest is too long to show."}
        </pre>
      )}
    </Loaded>
  );
}

/** What can be done with the worktree of the job, workflow or agent at path. */
export function WorktreeActions(props: { path: string; branch?: string; merge: boolean; clean: boolean }) {
  const { path, branch } = props;
  return branch ? (
    <>
      <Opener label="Diff">{() => <Diff path={path} />}</Opener>
      {props.merge && (
        <Action label="Merge" ask={`This merges ${branch} into your checkout.`} run={() => post(`${path}/merge`, {})} />
      )}
      {props.clean && (
        <Action label="Clean" ask={`This removes the worktree and ${branch}.`} run={() => post(`${path}/clean`, {})} />
      )}
    </>
  ) : null;
}
