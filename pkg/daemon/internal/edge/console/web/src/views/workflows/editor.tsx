import { Trash2 } from "lucide-preact";
import { useState } from "preact/hooks";
import { get, post, remove, type Schemas } from "../../lib/api";
import { useDraft } from "../../lib/drafts";
import { Refusal } from "../../lib/http";
import { all } from "../../lib/lists";
import { useLive } from "../../lib/live";
import { go } from "../../lib/route";
import { may } from "../../lib/session";
import { Confirm } from "../../ui/action";
import { Check, Input } from "../../ui/fields";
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
          run: "A command, in place of a prompt",
          needs: "The steps that it waits for",
          each: "Items, each with a job of its own",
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
  const [draft, setDraft] = useDraft<{ source: string; base?: string }>(`template ${template?.name}`);
  const source = draft?.source ?? template?.source ?? example;
  const [clash, setClash] = useState<Schemas["Template"]>();
  const [fault, setFault] = useState<Fault>();
  const edit = (text: string) => {
    setDraft({ source: text, base: draft ? draft.base : template?.source });
    setFault(undefined);
  };
  async function save({ text, checked }: Fields) {
    const name = text("name").trim();
    const exists = (await all((page) => get("templates", page))).some((other) => other.name === name);
    const stored = exists ? await get("templates/{name}", { name }) : undefined;
    const isSeen = name === template?.name && stored?.source === (draft ? draft.base : template.source);
    if (stored && !isSeen && !(checked("replace") && stored.source === clash?.source && name === clash?.name)) {
      setClash(stored);
      throw new Error(
        name === template?.name
          ? `${name} has been changed elsewhere since you began. Replace that version?`
          : `There is already a template ${name}. Replace it, or choose another name?`,
      );
    }
    try {
      const saved = await post("templates", { body: { name, source, file } });
      setDraft(undefined);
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
            <Form
              submit="Save"
              draft={template?.name}
              run={save}
              beside={<small>TOML or JSON. It is checked as you save.</small>}
            >
              <Input label="Name" name="name" initial={template?.name} required />
              <Source text={source} fault={fault} onInput={edit} />
              {clash && <pre>{clash.source}</pre>}
              {clash && <Check key={clash.source} label={`Replace this version of ${clash.name}`} name="replace" />}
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
