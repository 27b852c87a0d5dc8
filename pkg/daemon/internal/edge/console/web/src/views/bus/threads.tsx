import { MessagesSquare, Reply } from "lucide-preact";
import { useMemo } from "preact/hooks";
import { get, type Schemas } from "../../lib/api";
import { growing } from "../../lib/lists";
import { useLive } from "../../lib/live";
import { IconButton } from "../../ui/button";
import { Empty, Loaded } from "../../ui/notice";
import { State } from "../../ui/state";
import { Time } from "../../ui/time";
import { Windowed } from "../../ui/windowed";

type Message = Schemas["BusMessage"];

const messagesPerPage = 200;
const finalStates = ["read", "included", "failed", "canceled"];

/** Puts each reply under the message that began its thread, and the thread with the latest message last. */
function threaded(messages: Message[]): Message[] {
  const threadOf = new Map<string, Message[]>();
  const threads = new Set<Message[]>();
  for (const message of messages) {
    const thread = threadOf.get(message.reply_to) ?? [];
    thread.push(message);
    threadOf.set(message.id, thread);
    threads.delete(thread);
    threads.add(thread);
  }
  return [...threads].flat();
}

/** Says why a message has not been read yet. */
function waitOf({ delivery: method }: Message, { state, recipient }: Schemas["Delivery"]): string {
  if (state === "on_node") {
    return method === "direct"
      ? "It is held until the agent can take it; the agent's page says why."
      : "It waits in the inbox until the agent looks.";
  }
  return state === "queued" && recipient !== "operator"
    ? "It waits for the agent's node, or for room in its inbox."
    : "";
}

function Letter({ message, reply }: { message: Message; reply?: (to: Message) => void }) {
  return (
    <article class={message.reply_to ? "letter reply" : "letter"}>
      <span class={message.sender === "operator" ? "marker held" : "marker busy"} aria-hidden="true">
        {[...message.sender_name][0]}
      </span>
      <div>
        <div class="spread">
          <span>
            <strong>{message.sender_name}</strong>{" "}
            <small>
              <Time at={message.created_at} />
              {message.delivery === "direct" && " · direct"}
            </small>
          </span>
          {reply && <IconButton label="Reply" icon={Reply} onClick={() => reply(message)} />}
        </div>
        <p class="text">{message.text}</p>
        <div class="row">
          {message.deliveries.map((delivery) => (
            <small key={delivery.id} class="receipt">
              to {delivery.recipient_name}{" "}
              <State
                of={delivery.recipient === "operator" && delivery.state === "queued" ? "unread" : delivery.state}
              />{" "}
              {delivery.detail ?? waitOf(message, delivery)}
            </small>
          ))}
        </div>
      </div>
    </article>
  );
}

export function Threads({ id, reply }: { id: string; reply?: (to: Message) => void }) {
  const read = useMemo(
    () =>
      growing(
        messagesPerPage,
        (page) => get("bus/runs/{id}/messages", { id, ...page }),
        (message) => message.deliveries.every(({ state }) => finalStates.includes(state)),
      ),
    [id],
  );
  const live = useLive(async () => threaded(await read()), { on: ["bus."], subject: id });
  return (
    <Loaded live={live}>
      {(messages) =>
        messages.length ? (
          <Windowed label="Messages" items={messages} estimate={100} follow>
            {(message) => <Letter key={message.id} message={message} reply={reply} />}
          </Windowed>
        ) : (
          <Empty icon={MessagesSquare} title="Nothing has been sent in this run" />
        )
      }
    </Loaded>
  );
}
