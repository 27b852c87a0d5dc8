import { Archive, CheckCheck, Lock } from "lucide-preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { get, post, type Schemas } from "../../lib/api";
import { all } from "../../lib/lists";
import { useLive } from "../../lib/live";
import { href } from "../../lib/route";
import { holds, may } from "../../lib/session";
import { Action, Confirm } from "../../ui/action";
import { Button } from "../../ui/button";
import { Area, Check } from "../../ui/fields";
import { type Fields, Form } from "../../ui/form";
import { Card, Page, Split } from "../../ui/layout";
import { Loaded, Notice } from "../../ui/notice";
import { State } from "../../ui/state";
import { Threads } from "./threads";

type Run = Schemas["BusRun"];
type Message = Schemas["BusMessage"];

/** Warns of the work that no agent's page will lead to once the run is archived. */
function Unmerged({ run }: { run: string }) {
  const { value = [] } = useLive(() => all((page) => get("agents", { run, ...page })));
  const agents = value.filter(({ branch, merged, cleaned }) => branch && !merged && !cleaned);
  return agents.map(({ id, name, branch }) => (
    <div key={id}>
      <Notice
        text={`${name} may have unmerged work on ${branch}. The branch is kept, and stays listed under Review.`}
      />
      <a href={href("review", id)}>Review {branch} now</a>
    </div>
  ));
}

function Controls({ run: { id, name, state, unread } }: { run: Run }) {
  return (
    <>
      {unread > 0 && holds("bus:read") && (
        <Action label="Mark read" icon={CheckCheck} run={() => post("bus/runs/{id}/read", { id })} />
      )}
      {may("bus:send") && state === "open" && (
        <Confirm
          label="Close run"
          icon={Lock}
          question={`Close ${name}?`}
          consequence="It takes no more agents or messages, and cannot be opened again."
          run={() => post("bus/runs/{id}/close", { id })}
        />
      )}
      {may("bus:send") && (state === "closed" || state === "archiving") && (
        <Confirm
          label="Archive"
          icon={Archive}
          question={`Archive ${name}?`}
          consequence="Its agents' records are freed, and its messages are kept."
          run={() => post("bus/runs/{id}/archive", { id })}
        >
          {may("agents:read") && <Unmerged run={id} />}
        </Confirm>
      )}
    </>
  );
}

function Composer({ run, answering, done }: { run: Run; answering?: Message; done: () => void }) {
  const box = useRef<HTMLDivElement>(null);
  useEffect(() => void (answering && box.current?.querySelector("textarea")?.focus()), [answering]);
  const recipients = run.members.filter((member) => !member.ended);
  const involved = answering ? [answering.sender, ...answering.deliveries.map(({ recipient }) => recipient)] : [];

  async function send({ text, all: chosen, checked, idempotencyKey }: Fields) {
    if (chosen("to").length === 0) {
      throw new Error("Choose who is to get the message.");
    }
    const delivery = checked("direct") ? "direct" : "inbox";
    const body = { recipients: chosen("to"), text: text("text"), delivery, reply_to: answering?.id } as const;
    await post("bus/runs/{id}/messages", { id: run.id, body, idempotencyKey });
    done();
  }

  return (
    <div ref={box}>
      <Card
        title={answering ? `Reply to ${answering.sender_name}` : "New message"}
        actions={answering && <Button label="Not a reply" look="quiet" onClick={done} />}
      >
        <Form submit="Send" run={send} clear>
          <fieldset key={answering?.id} class="row">
            <legend>To</legend>
            {recipients.map(({ id, name }) => (
              <Check key={id} label={name} name="to" value={id} initial={involved.includes(id)} />
            ))}
            {recipients.length === 0 && <small>Every agent in this run has ended.</small>}
          </fieldset>
          <Area label="Message" name="text" rows={4} required />
          {recipients.some((member) => member.direct) && (
            <Check label="Deliver directly" name="direct" hint="It wakes the agent. Otherwise it waits in the inbox." />
          )}
        </Form>
      </Card>
    </div>
  );
}

const Members = ({ run }: { run: Run }) => (
  <Card title="Members">
    {run.members.map(({ id, name, node, ended }) => (
      <div key={id} class="spread">
        {may("agents:read") && run.state !== "archived" ? <a href={href("agents", id)}>{name}</a> : <span>{name}</span>}
        {ended ? <State of="ended" /> : <small>on {node}</small>}
      </div>
    ))}
    {run.members.length === 0 && <small>An agent joins a run when it is launched.</small>}
  </Card>
);

function RunDetail({ run }: { run: Run }) {
  const [answering, answer] = useState<Message>();
  const writable = run.state === "open" && may("bus:send") && run.members.length > 0;
  const aside = (
    <>
      {writable && <Composer run={run} answering={answering} done={() => answer(undefined)} />}
      <Members run={run} />
    </>
  );
  return (
    <Page title={run.name} under="Bus" badge={<State of={run.state} />} actions={<Controls run={run} />}>
      <Split aside={aside}>
        <div class="card threads">
          <Threads id={run.id} reply={writable ? answer : undefined} />
        </div>
      </Split>
    </Page>
  );
}

export function BusRunPage({ id }: { id: string }) {
  const live = useLive(() => get("bus/runs/{id}", { id }), { on: ["bus.", "agent.state"] });
  return <Loaded live={live}>{(run) => <RunDetail run={run} />}</Loaded>;
}
