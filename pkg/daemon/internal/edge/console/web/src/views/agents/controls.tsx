import { CircleStop, Link, RefreshCw, SquareTerminal, Trash2 } from "lucide-preact";
import { post, remove, type Schemas } from "../../lib/api";
import { href } from "../../lib/route";
import { may } from "../../lib/session";
import { Action, Confirm } from "../../ui/action";
import { State, stateNow } from "../../ui/state";

type Agent = Schemas["Agent"];

export const agentEvents = { on: ["agent.state", "bus.", "node."] };

export const hasEnded = ({ state }: Agent) => state === "exited" || state === "stopped";

export const stateOf = (agent: Agent) => <State of={agent.crashed ? "crashed" : stateNow(agent)} />;

export const activityOf = ({ state, activity }: Agent) =>
  state === "running" && (activity === "unknown" ? "not reported" : <State of={activity} />);

export function Controls({ agent }: { agent: Agent }) {
  const { id, name, state, direct } = agent;
  const session = direct?.state === "suspended" && direct.observed_session_id;
  return (
    <>
      {state === "unknown" && may("agents:execute") && (
        <Action label="Reconcile" icon={RefreshCw} run={() => post("agents/{id}/reconcile", { id })} />
      )}
      {session && may("agents:execute") && (
        <Confirm
          label="Rebind"
          icon={Link}
          question={`Rebind ${name}?`}
          consequence={`Its runtime has switched to the session ${session}. Direct messages, those that wait too, will go there.`}
          harmless
          run={() => post("agents/{id}/rebind", { id, body: { session_id: session } })}
        />
      )}
      {state === "running" && may("terminals:execute") && (
        <a class="button" href={href("terminals", agent.terminal_id)}>
          <SquareTerminal />
          Terminal
        </a>
      )}
      {!hasEnded(agent) && may("agents:stop") && (
        <Confirm
          label="Stop"
          icon={CircleStop}
          question={`Stop ${name}?`}
          consequence="It ends, with every process that it started."
          run={() => post("agents/{id}/stop", { id })}
        />
      )}
      {hasEnded(agent) && may("agents:stop") && (
        <Confirm
          label="Remove"
          icon={Trash2}
          question={`Remove ${name}?`}
          consequence="It leaves the list. Its run, its messages and its worktree stay."
          run={() => remove("agents/{id}", { id })}
        />
      )}
    </>
  );
}
