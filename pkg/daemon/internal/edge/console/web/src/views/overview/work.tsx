import { ListChecks } from "lucide-preact";
import { get } from "../../lib/api";
import { useLive } from "../../lib/live";
import { href } from "../../lib/route";
import { Item, Items } from "../../ui/items";
import { Card } from "../../ui/layout";
import { Loaded } from "../../ui/notice";
import { Time } from "../../ui/time";
import { jobTitle } from "../jobs/list";

export function Recent() {
  const live = useLive(() => get("jobs", { limit: 5 }), { on: ["job.state"], rest: 1000 });
  return (
    <Card title="Latest agent work" flush>
      <Loaded live={live}>
        {({ data }) => (
          <Items empty="No agent has had a job yet.">
            {data.map((job) => (
              <li key={job.id}>
                <Item href={href("jobs", job.id)} icon={ListChecks} name={jobTitle(job)} state={job.state}>
                  {job.profile || job.execution} · <Time at={job.created_at} />
                </Item>
              </li>
            ))}
          </Items>
        )}
      </Loaded>
    </Card>
  );
}
