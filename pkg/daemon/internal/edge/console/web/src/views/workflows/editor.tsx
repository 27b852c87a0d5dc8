import { Trash2 } from "lucide-preact";
import { useState } from "preact/hooks";
import { get, post, remove, type Schemas } from "../../lib/api";
import { Refusal } from "../../lib/http";
import { useLive } from "../../lib/live";
import { go } from "../../lib/route";
import { may } from "../../lib/session";
import { Confirm } from "../../ui/action";
import { Input } from "../../ui/fields";
import { type Fields, Form } from "../../ui/form";
import { Card, code, Facts, Page, Split } from "../../ui/layout";
import { Loaded } from "../../ui/notice";
import { type Fault, Source } from "../../ui/source";
import { toast } from "../../ui/toast";

const example = `description = "Plan a change, and carry it out once approved"

[[steps]]
id = "plan"
prompt = "Plan this, and change nothing: {{input.task}}"

[[steps]]
id = "build"
approve = true
prompt = "Carry out this plan: {{steps.plan}}"
`;

/** What the service calls the source in an error, which reads FILE:LINE: CAUSE. */
const file = "template";

function faultOf(error: unknown): Fault | undefined {
  const [, line, message] = (error instanceof Refusal && error.message.match(`^${file}:(\\d+): ([^]*)`)) || [];
  return message ? { line: Number(line), message } : undefined;
}

const Reference = () => (
  <>
    <Card title="A step's keys">
      <Facts
        of={{
          id: "Its name",
          prompt: "What to do",
          approve: "If true, the run waits for you first",
          profile: "By default, the run's",
          execution: "agent, inference or host",
          timeout: code('"30m"'),
        }}
      />
    </Card>
    <Card title="In a prompt">
      {[
        ["{{input.KEY}}", "A value that the start form asks for"],
        ["{{steps.ID}}", "The answer of an earlier step"],
        ["{{run.diff}}", "What the run has changed so far"],
      ].map(([placeholder, meaning]) => (
        <p key={placeholder}>
          <code>{placeholder}</code>
          <br />
          <small>{meaning}</small>
        </p>
      ))}
    </Card>
  </>
);

const Remove = ({ name }: { name: string }) => (
  <Confirm
    label="Remove"
    icon={Trash2}
    question={`Remove ${name}?`}
    consequence="The template is deleted. Runs that have started go on."
    run={() => remove("templates/{name}", { name }).then(() => go("workflows"))}
  />
);

function Editor({ template }: { template?: Schemas["Template"] }) {
  const [source, setSource] = useState(template?.source ?? example);
  const [fault, setFault] = useState<Fault>();
  const edit = (text: string) => {
    setSource(text);
    setFault(undefined);
  };
  async function save({ text }: Fields) {
    try {
      const saved = await post("templates", { body: { name: text("name"), source, file } });
      toast(`Saved ${saved.name}.`);
      go("workflows");
    } catch (error) {
      setFault(faultOf(error));
      if (!faultOf(error)) {
        throw error;
      }
    }
  }
  const removable = may("owner") && template && !template.built_in;
  return (
    <Page
      title={template?.name ?? "New template"}
      under="Workflows"
      actions={removable && <Remove name={template.name} />}
    >
      <Split aside={<Reference />}>
        <Card>
          {may("owner") ? (
            <Form submit="Save" run={save} beside={<small>TOML or JSON. It is checked as you save.</small>}>
              <Input label="Name" name="name" initial={template?.name} required />
              <Source text={source} fault={fault} onInput={edit} />
            </Form>
          ) : (
            <Source text={source} />
          )}
        </Card>
      </Split>
    </Page>
  );
}

function Saved({ name }: { name: string }) {
  const live = useLive(() => get("templates/{name}", { name }));
  return <Loaded live={live}>{(template) => <Editor template={template} />}</Loaded>;
}

export const TemplatePage = ({ name }: { name?: string }) => (name ? <Saved name={name} /> : <Editor />);
