import { Plus } from "lucide-preact";
import { useState } from "preact/hooks";
import { get, post, type Schemas } from "../lib/api";
import { count, day, second } from "../lib/format";
import { all } from "../lib/lists";
import { useLive } from "../lib/live";
import { scopes, session } from "../lib/session";
import { Confirm, Copyable } from "../ui/action";
import { Dialog, Opener } from "../ui/dialog";
import { Check, Input, NumberInput, type Option, Select } from "../ui/fields";
import { type Fields, Form } from "../ui/form";
import { Card, Page } from "../ui/layout";
import { Empty, Loaded } from "../ui/notice";
import { State } from "../ui/state";
import { type Column, Table } from "../ui/table";
import { Time } from "../ui/time";

type Token = Schemas["Token"];
type Reveal = (token: Token) => void;

const lifetimes: Option[] = [
  ["0", "Never"],
  ["1", "In a day"],
  ["7", "In a week"],
  ["30", "In 30 days"],
  ["365", "In a year"],
];

function stateOf({ revoked_at, expires_at }: Token): string {
  if (revoked_at) {
    return "revoked";
  }
  return expires_at && Date.parse(expires_at) < Date.now() ? "expired" : "active";
}

const isActive = (token: Token) => stateOf(token) === "active";
const isMine = (token: Token) => token.id === session()?.id;

async function create({ text, all, number }: Fields): Promise<Token> {
  if (all("scopes").length === 0) {
    throw new Error("Choose at least one scope.");
  }
  const names = (field: string) => text(field).match(/[^\s,]+/g) ?? [];
  const allowance = (field: string) => {
    const amount = number(field);
    return amount ? { amount, per: text(`${field}-per`) as Schemas["Allowance"]["per"] } : undefined;
  };
  return post("tokens", {
    body: {
      name: text("name"),
      scopes: all("scopes"),
      profiles: names("profiles"),
      nodes: names("nodes"),
      budget: allowance("budget"),
      rate: allowance("rate"),
      expires_in_seconds: (Number(text("days")) * day) / second,
    },
  });
}

const NewToken = ({ reveal }: { reveal: Reveal }) => (
  <Opener label="New token" icon={Plus} look="primary" shortcut="n">
    {(close) => (
      <Form submit="Create" run={(fields) => create(fields).then(reveal).then(close)}>
        <div class="fields">
          <Input label="Name" name="name" hint="What will use it" required />
          <Select label="Expires" name="days" options={lifetimes} />
        </div>
        <fieldset class="fields roomy">
          <legend>Scopes</legend>
          {Object.entries(scopes).map(([scope, meaning]) => (
            <Check key={scope} label={scope} hint={meaning} name="scopes" value={scope} initial={scope === "infer"} />
          ))}
        </fieldset>
        <div class="fields">
          <Input label="Only these profiles" name="profiles" hint="Any" />
          <Input label="Only these nodes" name="nodes" hint="Any" />
        </div>
        <div class="fields">
          <NumberInput label="Budget" name="budget" hint="Tokens" />
          <Select label="Budget for each" name="budget-per" options={["day", "hour", "week"]} />
          <NumberInput label="Rate" name="rate" hint="Requests" />
          <Select label="Rate for each" name="rate-per" options={["minute", "second", "hour"]} />
        </div>
      </Form>
    )}
  </Opener>
);

function Controls({ token, reveal }: { token: Token; reveal: Reveal }) {
  const { id, name } = token;
  return (
    <>
      {!isMine(token) && (
        <Confirm
          label="Rotate"
          question={`Rotate ${name}?`}
          consequence="It gets a new secret and keeps its jobs. The old secret stops working at once."
          run={() => post("tokens/{id}/rotate", { id }).then(reveal)}
        />
      )}
      <Confirm
        label="Revoke"
        question={`Revoke ${name}?`}
        consequence={isMine(token) ? "This signs you out." : "It stops working at once, and for good."}
        run={() => post("tokens/{id}/revoke", { id })}
      />
    </>
  );
}

const grantsOf = ({ scopes, profiles, nodes, budget, rate }: Token) => [
  ...(scopes ?? []),
  ...(profiles ?? []).map((name) => `profile ${name}`),
  ...(nodes ?? []).map((name) => `node ${name}`),
  ...(budget ? [`${count(budget.amount)} tokens/${budget.per}`] : []),
  ...(rate ? [`${rate.amount} requests/${rate.per}`] : []),
];

const columns = (reveal: Reveal): Column<Token>[] => [
  {
    title: "Name",
    kind: "name",
    cell: (token) => (
      <>
        {token.name} {isMine(token) && <span class="faint">this browser</span>}
      </>
    ),
  },
  { title: "State", cell: (token) => <State of={stateOf(token)} /> },
  {
    title: "Scopes",
    kind: "prose",
    cell: (token) =>
      grantsOf(token).map((grant) => (
        <code key={grant} class="tag">
          {grant}
        </code>
      )),
  },
  { title: "Created", kind: "labelled", cell: (token) => <Time at={token.created_at} /> },
  {
    title: "Expires",
    kind: "labelled",
    cell: (token) => !token.revoked_at && (token.expires_at ? <Time at={token.expires_at} /> : "never"),
  },
  { title: "Actions", kind: "actions", cell: (token) => isActive(token) && <Controls token={token} reveal={reveal} /> },
];

export function Tokens() {
  const live = useLive(() => all((page) => get("tokens", page)));
  const [issued, reveal] = useState<Token>();
  const activeFirst = (tokens: Token[]) =>
    tokens.toReversed().sort((a, b) => Number(isActive(b)) - Number(isActive(a)));
  return (
    <Page title="Tokens" actions={<NewToken reveal={reveal} />}>
      <Card flush>
        <Loaded live={live}>
          {(tokens) => (
            <Table rows={activeFirst(tokens)} columns={columns(reveal)} empty={<Empty title="No tokens" />} />
          )}
        </Loaded>
      </Card>
      {issued?.secret && (
        <Dialog title={`The secret of ${issued.name}`} onClose={() => reveal(undefined)}>
          <p class="faint">Copy it now. Firefly keeps only its hash, and cannot show it again.</p>
          <Copyable text={issued.secret} />
        </Dialog>
      )}
    </Page>
  );
}
