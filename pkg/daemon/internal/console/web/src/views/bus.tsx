import { useState } from "preact/hooks";
import { get, getAll, post, type Schemas } from "../lib/api";
import { when } from "../lib/format";
import { useLive } from "../lib/live";
import { may } from "../lib/session";
import { Action, type Fields, Form, Opener } from "../ui/action";
import { Area, Check, Input, Select } from "../ui/fields";
import { Card, Loaded, Page, State, Table } from "../ui/layout";

type Run = Schemas["BusRun"];
type Message = Schemas["BusMessage"];

async function create({ text }: Fields) {
  location.hash = `/bus/${(await post<Run>("bus/runs", { name: text("name") })).id}`;
}

export function Bus() {
  const live = useLive(() => getAll<Run>("bus/runs"), ["bus", "agent.state"]);
  const opener = (
    <Opener label="New run" primary>
      {() => (
        <Form submit="Create" run={create}>
          <Input label="Name" name="name" required />
        </Form>
      )}
    </Opener>
  );
  return (
    <Page title="Bus" actions={may("bus:send") && opener}>
      <section class="card">
        <Loaded live={live}>
          {(runs) => (
            <Table
              rows={runs}
              empty="A run is a group of agents that can message each other. There is none yet."
              columns={{
                Name: (run) => <a href={`#/bus/${run.id}`}>{run.name}</a>,
                State: (run) => <State of={run.state} />,
                Agents: (run) => run.members?.map((member) => member.name).join(", "),
                Messages: (run) => run.messages,
                Unread: (run) => run.unread,
              }}
            />
          )}
        </Loaded>
      </section>
    </Page>
  );
}

/** Groups each message with the replies that follow from it. */
function threadsOf(messages: Message[]): Message[][] {
  const threadOf = new Map<string, Message[]>();
  for (const message of messages) {
    const thread = threadOf.get(message.reply_to) ?? [];
    thread.push(message);
    threadOf.set(message.id, thread);
  }
  return [...new Set(threadOf.values())];
}

function Letter({ message, reply }: { message: Message; reply?: () => void }) {
  return (
    <article class={message.reply_to ? "letter reply" : "letter"}>
      <div class="spread">
        <span>
          <strong>{message.sender_name}</strong> <span class="faint">{when(message.created_at)}</span>
        </span>
        {reply && (
          <button type="button" onClick={reply}>
            Reply
          </button>
        )}
      </div>
      <p class="text">{message.text}</p>
      <div class="row">
        {message.deliveries?.map((delivery) => (
          <span key={delivery.id} class="faint">
            to {delivery.recipient_name} <State of={delivery.state} /> {delivery.detail}
          </span>
        ))}
      </div>
    </article>
  );
}

function Composer({ run, answering, done }: { run: Run; answering?: Message; done: () => void }) {
  const send = ({ text, all }: Fields) => {
    const message = { recipients: all("to"), text: text("text"), delivery: text("delivery"), reply_to: answering?.id };
    return post(`bus/runs/${run.id}/messages`, message).then(done);
  };
  return (
    <Card
      title={answering ? `Reply to ${answering.sender_name}` : "New message"}
      actions={answering && <Action label="Not a reply" run={done} />}
    >
      <Form submit="Send" run={send} reset>
        <fieldset class="row">
          <legend>To</legend>
          {run.members
            ?.filter((member) => !member.ended)
            .map((member) => (
              <Check key={member.id} label={member.name} name="to" value={member.id} />
            ))}
        </fieldset>
        <Area label="Message" name="text" required />
        <Select label="Delivery" name="delivery" options={["inbox", "direct"]} />
      </Form>
    </Card>
  );
}

function Controls({ run }: { run: Run }) {
  const control = (verb: string) => () => post(`bus/runs/${run.id}/${verb}`);
  return (
    <>
      <State of={run.state} />
      {run.unread > 0 && <Action label="Mark read" run={control("read")} />}
      {may("bus:send") && run.state === "open" && (
        <Action label="Close run" ask="It takes no more agents or messages." run={control("close")} />
      )}
      {may("bus:send") && run.state === "closed" && (
        <Action label="Archive" ask="Its agents' records are freed, and its messages kept." run={control("archive")} />
      )}
    </>
  );
}

export function RunView({ id }: { id: string }) {
  const path = `bus/runs/${id}`;
  const live = useLive(
    () => Promise.all([get<Run>(path), getAll<Message>(`${path}/messages`)]),
    ["bus", "agent.state"],
    [id],
  );
  const [answering, answer] = useState<Message>();
  return (
    <Loaded live={live}>
      {([run, messages]) => {
        const writable = run.state === "open" && may("bus:send");
        return (
          <Page title={run.name} actions={<Controls run={run} />}>
            {messages.length === 0 && <p class="card empty">Nothing has been sent in this run.</p>}
            {threadsOf(messages).map((thread) => (
              <section key={thread[0]?.id} class="card">
                {thread.map((message) => (
                  <Letter key={message.id} message={message} reply={writable ? () => answer(message) : undefined} />
                ))}
              </section>
            ))}
            {writable && <Composer run={run} answering={answering} done={() => answer(undefined)} />}
          </Page>
        );
      }}
    </Loaded>
  );
}
