import { ArrowRight, GitBranch, GitMerge, GitPullRequestArrow } from "lucide-preact";
import { useMemo } from "preact/hooks";
import { get, post } from "../../lib/api";
import { attention } from "../../lib/attention";
import { plural } from "../../lib/format";
import { useLive } from "../../lib/live";
import { go, href } from "../../lib/route";
import { may } from "../../lib/session";
import { useStore } from "../../lib/store";
import { Action, Confirm } from "../../ui/action";
import { Button } from "../../ui/button";
import { Size } from "../../ui/diff/diff";
import { Item, Items } from "../../ui/items";
import { Card, Page } from "../../ui/layout";
import { Empty, Loaded, Notice } from "../../ui/notice";
import { Markdown } from "../../ui/rich";
import { State } from "../../ui/state";
import { toast } from "../../ui/toast";
import { Changes, Fate, savedNote } from "../workspace";
import { readWork, unlanded, type Work } from "./work";

type Next = (isDecided?: boolean) => void;

function Queue() {
  const live = useLive(async () => (await get("landings")).data, { on: ["landing."] });
  return (
    <Card title="Landing queue" flush>
      <Loaded live={live}>
        {(queued) => (
          <Items empty="Nothing is waiting to land.">
            {queued.map(({ id, name, landing }) => (
              <li key={id}>
                <Item href={href("review", id)} icon={GitMerge} name={name || id} state={landing.state}>
                  {landing.message ?? `onto ${landing.branch}`}
                </Item>
              </li>
            ))}
          </Items>
        )}
      </Loaded>
    </Card>
  );
}

const Projects = ({ works }: { works: Work[] }) =>
  [...Map.groupBy(works, (work) => work.project ?? "")].map(([project, inside]) => (
    <Card key={project} title={project || "No project"} flush>
      <Items empty="">
        {inside.map(({ id, name, check, change, error }) => (
          <li key={id}>
            <Item
              href={href("review", id)}
              icon={GitBranch}
              name={name}
              state={error ? "failed" : (check?.state ?? "no_check")}
            >
              {change && `${plural(change.files, "file")} `}
              {change && <Size {...change} />}
            </Item>
          </li>
        ))}
      </Items>
    </Card>
  ));

/** Each decision moves on to the next piece of work. */
function Decisions({ work: { of, id, name, branch = "" }, next }: { work: Work; next: Next }) {
  const [mayKeep, mayDiscard] =
    of === "agents"
      ? [may("agents:execute"), may("agents:stop")]
      : of === "workflows"
        ? [may("workflows:run"), may("workflows:run")]
        : [may("jobs:submit"), may("jobs:control")];
  const done = (news: string) => {
    toast(news);
    next(true);
  };
  async function discard() {
    const removed = await post(`${of}/{id}/clean`, { id, body: { force: true } });
    done(`Discarded ${name}.${savedNote(removed)}`);
  }
  return (
    <>
      {mayKeep && (
        <Action
          label="Land"
          icon={GitMerge}
          look="primary"
          shortcut="l"
          run={async () =>
            done(`${name} is queued to land on ${(await post(`${of}/{id}/land`, { id, body: {} })).branch}.`)
          }
        />
      )}
      {may("owner") && of === "jobs" && (
        <Confirm
          label="Pull request"
          icon={GitPullRequestArrow}
          shortcut="p"
          question={`Open a pull request for ${name}?`}
          consequence={`${branch} is pushed, where others can see it.`}
          harmless
          run={async () => done(`The pull request is ${(await post("jobs/{id}/pull-request", { id })).url}`)}
        />
      )}
      {mayDiscard && (
        <Confirm
          label="Discard"
          shortcut="d"
          question={`Discard ${name}?`}
          consequence="Its worktree and its branch are deleted. The work is first saved in a commit, which git keeps for about two weeks."
          run={discard}
        />
      )}
    </>
  );
}

function Detail({ work, next }: { work: Work; next: Next }) {
  const { of, id, name, state, check, landing, merged, cleaned } = work;
  const underWay =
    ["queued", "running", "paused", "launching"].includes(state ?? "") ||
    ["queued", "testing", "waiting", "repairing"].includes(landing?.state ?? "");
  const actions = (
    <>
      {!underWay && !cleaned && !merged && <Decisions work={work} next={next} />}
      <Button label="Next" icon={ArrowRight} shortcut="]" onClick={() => next()} />
    </>
  );
  const badge = (
    <>
      {state && <State of={state} />}
      <Fate {...work} />
    </>
  );
  return (
    <Page title={name} under="Review" badge={badge} actions={actions}>
      <Notice tone="bad" text={work.error?.message} />
      <Notice text={landing?.message} />
      <Card>
        {work.result && <Markdown text={work.result.text} />}
        <small class="row">
          Check <State of={check?.state ?? "none"} /> <a href={href(of, id)}>See how it was done</a>
        </small>
      </Card>
      {!cleaned && (
        <Card flush>
          <Changes of={of} id={id} commentable={of === "jobs" && may("jobs:submit")} />
        </Card>
      )}
    </Page>
  );
}

function Chosen({ id, next }: { id: string; next: Next }) {
  const live = useLive(() => readWork(id), {
    on: ["job.state", "job.check", "workflow.", "agent.state", "landing."],
    subject: id,
  });
  return <Loaded live={live}>{(work) => <Detail work={work} next={next} />}</Loaded>;
}

export function Review({ id }: { id?: string }) {
  const items = useStore(attention).value;
  const read = useMemo(unlanded, []);
  const live = useLive(async () => items && read(items), { inputs: [items] });
  const works = [...Map.groupBy(live.value ?? [], (work) => work.project).values()].flat();
  // The list learns of a decision only a moment later.
  const decided = useMemo(() => new Set<string | undefined>(), []);
  const next = (isDecided = false) => {
    if (isDecided) {
      decided.add(id);
    }
    const at = works.findIndex((work) => work.id === id);
    const following = [...works.slice(at + 1), ...works.slice(0, Math.max(at, 0))].find(
      (work) => !id || !decided.has(work.id),
    );
    go("review", ...(following ? [following.id] : []));
  };
  if (id && (live.value || live.error)) {
    return <Chosen key={id} id={id} next={next} />;
  }
  const nothing = (
    <Card>
      <Empty icon={GitPullRequestArrow} title="Nothing to review">
        Work that has finished in a worktree shows here, until it is landed or discarded.
      </Empty>
    </Card>
  );
  return (
    <Page
      title="Review"
      actions={
        works.length > 0 && <Button label="Start reviewing" look="primary" shortcut="]" onClick={() => next()} />
      }
    >
      <Loaded live={live}>{() => (works.length ? <Projects works={works} /> : nothing)}</Loaded>
      {may("owner") && <Queue />}
    </Page>
  );
}
