import { CircleStop, MessageCircle, RotateCcw } from "lucide-preact";
import { useRef, useState } from "preact/hooks";
import { curl, duration, plural } from "../../lib/format";
import { send } from "../../lib/http";
import { useLive } from "../../lib/live";
import { href } from "../../lib/route";
import { useStore } from "../../lib/store";
import { Copy } from "../../ui/action";
import { Button } from "../../ui/button";
import { Field, Options } from "../../ui/fields";
import { Card, Page, Split } from "../../ui/layout";
import { Empty, Loaded, Notice } from "../../ui/notice";
import { useFollowing } from "../../ui/windowed";
import { ask, requestFor, settings, startOver, type Turn, turns } from "./chat";

async function listModels(): Promise<string[]> {
  const { data } = await (await send("GET", "/v1/models")).json();
  return data.map((model: { id: string }) => model.id);
}

function Exchange({ question, answer, model, stop, error, jobId, firstTextMs, tokens }: Turn) {
  const facts = [model, firstTextMs && `first text in ${duration(firstTextMs)}`, tokens && plural(tokens, "token")];
  return (
    <>
      <p class="text bubble">{question}</p>
      <div class="answer" aria-busy={Boolean(stop)}>
        <p class="text">{answer}</p>
        <Notice tone="bad" text={error} />
        {!stop && (
          <small>
            {facts.filter(Boolean).join(" · ")}
            {jobId && " · "}
            {jobId && <a href={href("jobs", jobId)}>{jobId}</a>}
          </small>
        )}
      </div>
    </>
  );
}

function Conversation({ of }: { of: Turn[] }) {
  const scroller = useRef<HTMLDivElement>(null);
  useFollowing(scroller);
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it.
    <div ref={scroller} class="scroller" role="log" aria-label="Conversation" tabIndex={0}>
      <div class="stack padded">
        {of.length === 0 && (
          <Empty icon={MessageCircle} title="Ask anything">
            It goes through the same API as your applications, and spends the same quota.
          </Empty>
        )}
        {of.map((turn, index) => (
          <Exchange key={index} {...turn} />
        ))}
      </div>
    </div>
  );
}

function Chat({ models }: { models: string[] }) {
  const conversation = useStore(turns);
  const chosen = useStore(settings);
  const [draft, setDraft] = useState("");
  const model = chosen.model || (models[0] ?? "");
  const last = conversation.at(-1);
  const request =
    last && !draft
      ? requestFor(model, conversation.slice(0, -1), last.question)
      : requestFor(model, conversation, draft || "Hello");

  function submit(event: Event) {
    event.preventDefault();
    if (draft.trim() && !last?.stop) {
      ask(model, draft);
      setDraft("");
    }
  }

  const aside = (
    <>
      <Card>
        <Field label="Model">
          {(id) => (
            <select
              id={id}
              value={model}
              onChange={(event) => settings.set({ ...chosen, model: event.currentTarget.value })}
            >
              <Options of={models} />
            </select>
          )}
        </Field>
        <Field label="System prompt">
          {(id) => (
            <textarea
              id={id}
              rows={4}
              placeholder="Optional"
              value={chosen.system}
              onInput={(event) => settings.set({ ...chosen, system: event.currentTarget.value })}
            />
          )}
        </Field>
      </Card>
      <Card title="Request" actions={<Copy label="Copy as curl" text={curl(request)} />}>
        <pre>
          <span class="excerpt">{curl(request)}</span>
        </pre>
        <small>
          For the key, first run <code>eval "$(firefly env)"</code>
        </small>
      </Card>
    </>
  );
  return (
    <Split aside={aside}>
      <div class="card chat">
        <Conversation of={conversation} />
        <form class="composer" onSubmit={submit}>
          <textarea
            aria-label="Message"
            placeholder="Enter sends, and Shift+Enter starts a new line"
            rows={2}
            data-key="/"
            value={draft}
            onInput={(event) => setDraft(event.currentTarget.value)}
            onKeyDown={(event) => event.key === "Enter" && !event.shiftKey && !event.isComposing && submit(event)}
          />
          {last?.stop && <Button label="Stop" icon={CircleStop} onClick={last.stop} />}
          <button type="submit" class="primary" aria-disabled={Boolean(last?.stop)}>
            Send
          </button>
        </form>
      </div>
    </Split>
  );
}

export function Playground() {
  const models = useLive(listModels);
  return (
    <Page title="Playground" actions={<Button label="New chat" icon={RotateCcw} shortcut="n" onClick={startOver} />}>
      <Loaded live={models}>
        {(models) =>
          models.length ? (
            <Chat models={models} />
          ) : (
            <Notice text="There is no profile to chat with. For the cause, run: firefly doctor" />
          )
        }
      </Loaded>
    </Page>
  );
}
