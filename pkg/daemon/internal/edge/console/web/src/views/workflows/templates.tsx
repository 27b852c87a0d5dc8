import { Play, Plus } from "lucide-preact";
import { get, post, type Schemas } from "../../lib/api";
import { all } from "../../lib/lists";
import { useLive } from "../../lib/live";
import { go, href } from "../../lib/route";
import { may } from "../../lib/session";
import { Button } from "../../ui/button";
import { Opener } from "../../ui/dialog";
import { Area } from "../../ui/fields";
import { type Fields, Form } from "../../ui/form";
import { Card } from "../../ui/layout";
import { Empty, Loaded } from "../../ui/notice";
import { type Column, Table } from "../../ui/table";
import { PlaceFields, readPlace } from "../workspace";

type Template = Schemas["Template"];

/** Reports whether the viewer may set these steps going. Any but inference amounts to a shell. */
export const mayRun = (steps: { execution: string }[]) =>
  may("workflows:run") && (may("jobs:submit") || steps.every((step) => step.execution === "inference"));

function Start({ template: { name, inputs } }: { template: Template }) {
  async function start(fields: Fields) {
    const values = Object.fromEntries(inputs.map((key) => [key, fields.text(`input.${key}`)]));
    const run = await post("workflows", {
      idempotencyKey: fields.idempotencyKey,
      body: { template: name, inputs: values, ...readPlace(fields) },
    });
    go("workflows", run.id);
  }
  return (
    <Opener label="Start" icon={Play} title={`Start ${name}`}>
      {() => (
        <Form submit="Start" run={start}>
          {inputs.map((key) => (
            <Area key={key} label={key} name={`input.${key}`} required />
          ))}
          <PlaceFields />
        </Form>
      )}
    </Opener>
  );
}

const columns: Column<Template>[] = [
  {
    title: "Name",
    kind: "name",
    cell: ({ name, description }) => (
      <a href={href("workflows", "templates", name)}>
        {name} <span class="faint">{description}</span>
      </a>
    ),
  },
  { title: "Steps", kind: "prose", cell: ({ steps }) => steps.map((step) => step.id).join(" → ") },
  { title: "Actions", kind: "actions", cell: (template) => mayRun(template.steps) && <Start template={template} /> },
];

export function Templates() {
  const live = useLive(() => all((page) => get("templates", page)));
  const create = <Button label="New template" icon={Plus} shortcut="n" onClick={() => go("workflows", "templates")} />;
  return (
    <Card title="Templates" actions={may("owner") && create} flush>
      <Loaded live={live}>
        {(rows) => <Table rows={rows} columns={columns} empty={<Empty title="No templates" />} />}
      </Loaded>
    </Card>
  );
}
