import { get, getAll, post, request, type Schemas } from "../lib/api";
import { useLive } from "../lib/live";
import { may } from "../lib/session";
import { Action, type Fields, Form, Opener } from "../ui/action";
import { Area, Input } from "../ui/fields";
import { Card, Loaded, Table } from "../ui/layout";
import { PlaceFields, readPlace } from "../ui/place";

type Template = Schemas["Template"];

const example = `[[steps]]
id = "plan"
prompt = "Plan this, and change nothing: {{input.task}}"

[[steps]]
id = "build"
approve = true
prompt = "Carry out this plan: {{steps.plan}}"
`;

const pathOf = (name: string) => `templates/${encodeURIComponent(name)}`;

function Editor({ name, close }: { name?: string; close: () => void }) {
  const live = useLive(async () => (name ? ((await get<Template>(pathOf(name))).source ?? "") : example), []);
  const save = ({ text }: Fields) => post("templates", { name: text("name"), source: text("source") }).then(close);
  return (
    <Loaded live={live}>
      {(source) => (
        <Form submit="Save" run={save}>
          <Input label="Name" name="name" initial={name} required />
          <Area label="Source, in TOML or JSON" name="source" initial={source} rows={16} required />
        </Form>
      )}
    </Loaded>
  );
}

function Starter({ template }: { template: Template }) {
  async function start(fields: Fields) {
    const inputs = Object.fromEntries(template.inputs.map((key) => [key, fields.text(`input.${key}`)]));
    const run = await post<Schemas["Workflow"]>("workflows", { template: template.name, inputs, ...readPlace(fields) });
    location.hash = `/workflows/${run.id}`;
  }
  return (
    <Form submit={`Start ${template.name}`} run={start}>
      {template.inputs.map((key) => (
        <Area key={key} label={key} name={`input.${key}`} required />
      ))}
      <PlaceFields />
    </Form>
  );
}

export function Templates() {
  const live = useLive(() => getAll<Template>("templates"), []);
  const create = <Opener label="New template">{(close) => <Editor close={close} />}</Opener>;
  const actions = (template: Template) => (
    <div class="row">
      {may("workflows:run") && <Opener label="Start">{() => <Starter template={template} />}</Opener>}
      {may("owner") && <Opener label="Edit">{(close) => <Editor name={template.name} close={close} />}</Opener>}
      {may("owner") && !template.built_in && (
        <Action
          label="Remove"
          ask={`This removes ${template.name}. Its runs go on.`}
          run={() => request("DELETE", pathOf(template.name))}
        />
      )}
    </div>
  );
  return (
    <Card title="Templates" actions={may("owner") && create}>
      <Loaded live={live}>
        {(templates) => (
          <Table
            rows={templates}
            empty="There are no templates."
            columns={{
              Name: (template) => template.name,
              Steps: (template) => template.steps.map((step) => step.id).join(" → "),
              Actions: actions,
            }}
          />
        )}
      </Loaded>
    </Card>
  );
}
