import { useEffect, useRef, useState } from "preact/hooks";
import { get, request, serverEvents } from "../lib/api";
import { curl } from "../lib/format";
import { useLive } from "../lib/live";
import { Copy, type Fields, Form } from "../ui/action";
import { Area } from "../ui/fields";
import { Page, Problem } from "../ui/layout";

interface Message {
  role: "user" | "assistant";
  content: string;
}

interface Chunk {
  choices: { delta: { content?: string }; finish_reason: string | null }[];
}

export function Playground() {
  const models = useLive(() => get<{ data: { id: string }[] }>("/v1/models"), []);
  const [chosen, choose] = useState<string>();
  const [messages, setMessages] = useState<Message[]>([]);
  const asking = useRef<AbortController | undefined>(undefined);
  useEffect(() => () => asking.current?.abort(), []);
  const model = chosen ?? models.value?.data[0]?.id;

  async function ask({ text }: Fields) {
    const history: Message[] = [...messages, { role: "user", content: text("message") ?? "" }];
    const show = (content: string) => setMessages([...history, { role: "assistant", content }]);
    asking.current = new AbortController();
    const { signal } = asking.current;
    let answer = "";
    let finished = false;
    show(answer);
    try {
      const stream = await request("POST", "/v1/chat/completions", { model, messages: history, stream: true }, signal);
      for await (const { choices } of serverEvents<Chunk>(stream)) {
        answer += choices[0]?.delta.content ?? "";
        finished ||= Boolean(choices[0]?.finish_reason);
        show(answer);
      }
      if (!finished) {
        throw new Error("The connection broke before the answer was whole.");
      }
    } catch (error) {
      if (!signal.aborted) {
        setMessages(messages);
        throw error;
      }
    }
  }

  const startOver = () => {
    asking.current?.abort();
    setMessages([]);
  };
  const lastRequest = {
    model,
    messages: messages.length ? messages.slice(0, -1) : [{ role: "user", content: "Hello" }],
  };
  const actions = (
    <>
      <select aria-label="Model" value={model} onChange={(event) => choose(event.currentTarget.value)}>
        {models.value?.data.map(({ id }) => (
          <option key={id}>{id}</option>
        ))}
      </select>
      <Copy label="Copy as curl" text={curl(lastRequest)} />
      <button type="button" onClick={startOver}>
        New chat
      </button>
    </>
  );
  return (
    <Page title="Playground" actions={actions}>
      <Problem text={models.error} />
      <section class="card chat" aria-label="Conversation" aria-live="polite">
        {messages.length === 0 && <p class="empty">Ask anything. It goes through the same API as your applications.</p>}
        {messages.map(({ role, content }, index) => (
          <p key={index} class={`bubble ${role}`}>
            {content || "…"}
          </p>
        ))}
      </section>
      <Form submit="Send" run={ask} reset>
        <Area label="Message" name="message" hint="Ctrl+Enter sends" required />
      </Form>
    </Page>
  );
}
