import type { Schemas } from "../../lib/api";
import { fullTime, words } from "../../lib/format";
import { Card } from "../../ui/layout";
import { Notice } from "../../ui/notice";
import { State } from "../../ui/state";
import { Time } from "../../ui/time";

const titles: Record<string, string> = {
  codex: "Codex",
  claude: "Claude Code",
  gemini: "Gemini CLI",
  opencode: "OpenCode",
};
const nearlySpent = 80;

export const describePause = (pause?: Schemas["Pause"]) =>
  pause &&
  [
    pause.message ??
      (pause.reason === "operator"
        ? "It was paused by hand, and waits until it is resumed."
        : `Paused: ${words(pause.reason)}`),
    pause.resume_at && `Resumes ${fullTime(pause.resume_at)}.`,
  ]
    .filter(Boolean)
    .join("\n");

function Quota({ name, used_percent, resets_at }: Schemas["UsageWindow"]) {
  return (
    <label class="quota">
      <span class="spread">
        <span>
          <strong>{Math.round(used_percent)}%</strong> of {words(name)} quota
        </span>
        {resets_at && (
          <span>
            resets <Time at={resets_at} />
          </span>
        )}
      </span>
      <progress class={used_percent >= nearlySpent ? "bad" : undefined} max={100} value={used_percent} />
    </label>
  );
}

function Profile({ name, version, ready, error, warnings, reserve_percent, reserved }: Schemas["ProfileStatus"]) {
  return (
    <>
      <div class="spread">
        <span>
          <code>bridge/{name}</code> <small>{version}</small>
        </span>
        <State of={ready ? "ready" : "not_ready"} />
      </div>
      <Notice tone="bad" text={error?.message} />
      {reserve_percent && <small>Queued work leaves {reserve_percent}% of each window unused.</small>}
      <Notice text={describePause(reserved)} />
      <Notice text={warnings?.join("\n")} />
    </>
  );
}

export function Provider(props: { provider: Schemas["ProviderStatus"]; profiles: Schemas["ProfileStatus"][] }) {
  const { name, pause, holds, windows } = props.provider;
  return (
    <Card title={titles[name] ?? name} actions={pause && <State of="paused" />}>
      {props.profiles
        .filter((profile) => profile.account === name)
        .map((profile) => (
          <Profile key={profile.name} {...profile} />
        ))}
      <Notice text={describePause(pause)} />
      {holds?.map(({ profile, model, pause }) => (
        <Notice key={`${profile}/${model}`} text={`${profile ?? model}: ${describePause(pause)}`} />
      ))}
      {windows?.map((window) => (
        <Quota key={window.name} {...window} />
      ))}
      {!windows?.length && <small>It has not reported its quota yet.</small>}
    </Card>
  );
}
