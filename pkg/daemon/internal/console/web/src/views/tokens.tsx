import { useState } from "preact/hooks";
import { getAll, post, type Schemas } from "../lib/api";
import { when } from "../lib/format";
import { useLive } from "../lib/live";
import { session } from "../lib/session";
import { Action, Copy, Dialog, type Fields, Form, Opener } from "../ui/action";
import { Check, Input } from "../ui/fields";
import { Loaded, Page, State, Table } from "../ui/layout";

type Token = Schemas["Token"];

const scopes = `infer jobs:read jobs:submit jobs:control workflows:read workflows:run metrics agents:read agents:execute
  agents:stop bus:read bus:send terminals:execute owner`.split(/\s+/);

function stateOf(token: Token): string {
  if (token.revoked_at) {
    return "revoked";
  }
  return token.expires_at && Date.parse(token.expires_at) < Date.now() ? "expired" : "active";
}

function create({ text, all }: Fields) {
  const days = Number(text("days") ?? 0);
  if (!(days >= 0)) {
    throw new Error("Days must be a number, or empty for a token that never expires.");
  }
  return post<Token>("tokens", {
    name: text("name"),
    scopes: all("scopes"),
    expires_in_seconds: Math.ceil(days * 86_400),
  });
}

export function Tokens() {
  const live = useLive(() => getAll<Token>("tokens"), []);
  const [issued, show] = useState<Token>();
  const opener = (
    <Opener label="New token" primary>
      {(close) => (
        <Form submit="Create" run={(fields) => create(fields).then(show).then(close)}>
          <Input label="Name" name="name" required />
          <fieldset class="row">
            <legend>Scopes (with none chosen, infer)</legend>
            {scopes.map((scope) => (
              <Check key={scope} label={scope} name="scopes" value={scope} />
            ))}
          </fieldset>
          <Input label="Days until it expires" name="days" hint="Never" />
        </Form>
      )}
    </Opener>
  );
  const actions = (token: Token) =>
    stateOf(token) === "active" && (
      <div class="row">
        {token.id !== session()?.id && (
          <Action
            label="Rotate"
            ask="The old secret stops working at once."
            run={() => post<Token>(`tokens/${token.id}/rotate`).then(show)}
          />
        )}
        <Action
          label="Revoke"
          ask={`${token.name} stops working at once, and for good.`}
          run={() => post(`tokens/${token.id}/revoke`)}
        />
      </div>
    );
  return (
    <Page title="Tokens" actions={opener}>
      <section class="card">
        <Loaded live={live}>
          {(tokens) => (
            <Table
              rows={tokens.toReversed()}
              empty="There are no tokens."
              columns={{
                Name: (token) => (token.id === session()?.id ? `${token.name} (this browser)` : token.name),
                State: (token) => <State of={stateOf(token)} />,
                Scopes: (token) => token.scopes?.join(", "),
                Expires: (token) => when(token.expires_at) || "never",
                Actions: actions,
              }}
            />
          )}
        </Loaded>
      </section>
      {issued?.secret && (
        <Dialog title={`The secret of ${issued.name}`} onClose={() => show(undefined)}>
          <p>It is shown only now.</p>
          <pre>{issued.secret}</pre>
          <Copy label="Copy" text={issued.secret} />
        </Dialog>
      )}
    </Page>
  );
}
