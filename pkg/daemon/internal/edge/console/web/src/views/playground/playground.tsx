import { CircleStop, MessageCircle, RotateCcw } from "lucide-preact";
import { useRef } from "preact/hooks";
import { get } from "../../lib/api";
import { useDraft } from "../../lib/drafts";
import { curl, duration, plural } from "../../lib/format";
import { send } from "../../lib/http";
import { useLive } from "../../lib/live";
import { href } from "../../lib/route";
import { may } from "../../lib/session";
import { useStore } from "../../lib/store";
import { Copy } from "../../ui/action";
import { Button } from "../../ui/button";
import { Field, Options } from "../../ui/fields";
import { Card, Page, Split } from "../../ui/layout";
import { Empty, Loaded, Notice } from "../../ui/notice";
import { Markdown } from "../../ui/rich";
import { useFollowing } from "../../ui/windowed";
import { ask, requestFor, settings, startOver, type Turn, turns } from "./chat";

/** The default profile comes first, if the viewer may know which that is. */
async function listModels(): Promise<string[]> {
  const { data } = await (await send("GET", "/v1/models")).json();
  const usual = may("jobs:read", "metrics") && `bridge/${(await get("status")).default_profile}`;
  return data
    .map((model: { id: string }) => model.id)
    .sort((a: string, b: string) => Number(b === usual) - Number(a === usual));
}

function Exchange({ question, answer, model, stop, stopped, error, jobId, firstTextMs, tokens }: Turn) {
  const facts = [
    stopped && "You stopped this answer",
    model,
    firstTextMs && `first text in ${duration(firstTextMs)}`,
    tokens && plural(tokens, "token"),
  ];
  return (
    <>
      <p class="text bubble">{question}</p>
      <div class="answer" aria-busy={Boolean(stop)}>
        <Markdown text={answer} />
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
  const [draft = "", setDraft] = useDraft<string>("playground");
  const box = useRef<HTMLTextAreaElement>(null);
  const model = chosen.model || (models[0] ?? "");
  const last = conversation.at(-1);
  const request =
    last && !draft
      ? requestFor(model, conversation.slice(0, -1), last.question)
      : requestFor(model, conversation, draft || "Hello");

  function submit(event: Event) {
    event.preventDefault();
    box.current?.focus(); // What is typed next is the next message, and no shortcut.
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
            ref={box}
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
  const scheduler = useLive(async () => (may("jobs:read") ? get("scheduler") : undefined), { on: ["scheduler."] });
  return (
    <Page title="Playground" actions={<Button label="New chat" icon={RotateCcw} onClick={startOver} />}>
      <Notice
        text={
          scheduler.value?.paused
            ? "The scheduler is paused, so an answer waits until it is resumed on the Overview."
            : ""
        }
      />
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
