import { get, post, type Schemas } from "../../lib/api";
import { shellWord } from "../../lib/format";
import { all } from "../../lib/lists";
import { useLive } from "../../lib/live";
import { may } from "../../lib/session";
import { Area, Input, Select } from "../../ui/fields";
import { type Fields, Form } from "../../ui/form";
import { code, Facts } from "../../ui/layout";
import { Loaded, Notice } from "../../ui/notice";
import { WorktreeField } from "../workspace";

type Preview = Schemas["AgentPreview"];

async function openRuns(): Promise<string[] | undefined> {
  const runs = may("bus:read") ? await all((page) => get("bus/runs", page)) : undefined;
  return runs?.filter((run) => run.state === "open").map((run) => run.name);
}

function RunField({ runs }: { runs?: string[] }) {
  if (!runs) {
    return <Input label="Run" name="run" hint="The name of an open run" required />;
  }
  return (
    <>
      {runs.length > 0 && <Select label="Run" name="run" options={runs} />}
      <Input
        label="New run"
        name="new-run"
        hint={runs.length ? "Instead of that run" : "A group of agents that can message each other"}
        required={runs.length === 0}
      />
    </>
  );
}

/** Launches the version that was previewed, and no other. */
async function launch({ profile, version }: Preview, { text, optional, checked, idempotencyKey }: Fields) {
  const run = optional("new-run") ? await joinOrCreate(text("new-run")) : text("run");
  const details = {
    name: optional("name"),
    prompt: optional("prompt"),
    worktree: checked("worktree"),
    land: checked("land") ? {} : undefined,
  };
  await post("agents", { idempotencyKey, body: { profile: profile.id, version, run, ...details } });
}

/** A refused launch leaves its new run behind, which the next try must not create again. */
async function joinOrCreate(name: string): Promise<string> {
  return (await openRuns())?.includes(name) ? name : (await post("bus/runs", { body: { name } })).name;
}

export function Launcher({ id, close }: { id: string; close: () => void }) {
  const live = useLive(() => Promise.all([get("agent-profiles/{id}/preview", { id }), openRuns()]));
  return (
    <Loaded live={live}>
      {([preview, runs]) => (
        <>
          <pre>{preview.profile.argv.map(shellWord).join(" ")}</pre>
          <Facts
            of={{
              Executable: code(preview.executable),
              Version: code(preview.version),
              Account: `${preview.account} on ${preview.profile.node}`,
              Workspace: code(preview.profile.workspace),
              Delivery: [preview.delivery, preview.delivery_note].filter(Boolean).join(": "),
              "ssh-agent": preview.profile.ssh_agent && "passed on, with every key that it holds",
            }}
          />
          <Notice tone="bad" text={preview.error?.message} />
          {may("agents:execute") && may("bus:send") && !preview.error && (
            <Form submit="Launch" run={(fields) => launch(preview, fields).then(close)}>
              <div class="fields">
                <Input label="Name" name="name" hint={preview.profile.name} />
                <RunField runs={runs} />
              </div>
              {preview.profile.adapter !== "generic" && <Area label="First prompt" name="prompt" hint="Optional" />}
              <WorktreeField />
            </Form>
          )}
        </>
      )}
    </Loaded>
  );
}
