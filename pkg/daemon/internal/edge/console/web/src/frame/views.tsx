import {
  Bell,
  Bot,
  CalendarClock,
  ChartColumn,
  GitPullRequestArrow,
  KeyRound,
  LayoutDashboard,
  ListChecks,
  type LucideIcon,
  MessageCircle,
  MessagesSquare,
  Server,
  SquareTerminal,
  Workflow,
} from "lucide-preact";
import type { ComponentChildren } from "preact";
import { may, type Scope } from "../lib/session";
import { AgentPage } from "../views/agents/agent";
import { Agents } from "../views/agents/list";
import { AttentionPage } from "../views/attention";
import { Bus } from "../views/bus/list";
import { BusRunPage } from "../views/bus/run";
import { JobPage } from "../views/jobs/job";
import { Jobs } from "../views/jobs/list";
import { Nodes } from "../views/nodes";
import { Overview } from "../views/overview/overview";
import { Playground } from "../views/playground/playground";
import { Review } from "../views/review/review";
import { Schedules } from "../views/schedules";
import { Terminals } from "../views/terminals/tiles";
import { Tokens } from "../views/tokens";
import { Usage } from "../views/usage";
import { TemplatePage } from "../views/workflows/editor";
import { Workflows } from "../views/workflows/list";
import { WorkflowPage } from "../views/workflows/run";

export interface View {
  /** In lower case, it is the first part of the view's URL. */
  name: string;
  icon: LucideIcon;
  /** The key that leads here, after g. */
  key: string;
  /** The viewer needs one of these. */
  scopes: Scope[];
  /** Draws the page that the other parts of the URL name. */
  page: (parts: string[]) => ComponentChildren;
}

const readers: Scope[] = ["jobs:read", "workflows:read", "agents:read"];

function workflowPage([id, part]: string[]) {
  if (id === "templates") {
    return <TemplatePage key={part} name={part} />;
  }
  return id ? <WorkflowPage key={id} id={id} tab={part} /> : <Workflows />;
}

const views: View[] = [
  { name: "Overview", icon: LayoutDashboard, key: "o", scopes: [...readers, "metrics"], page: () => <Overview /> },
  { name: "Attention", icon: Bell, key: "i", scopes: [...readers, "jobs:approve"], page: () => <AttentionPage /> },
  { name: "Review", icon: GitPullRequestArrow, key: "r", scopes: readers, page: ([id]) => <Review id={id} /> },
  { name: "Playground", icon: MessageCircle, key: "p", scopes: ["infer"], page: () => <Playground /> },
  {
    name: "Jobs",
    icon: ListChecks,
    key: "j",
    scopes: ["jobs:read", "infer"],
    page: ([id, tab]) => (id ? <JobPage key={id} id={id} tab={tab} /> : <Jobs />),
  },
  { name: "Workflows", icon: Workflow, key: "w", scopes: ["workflows:read"], page: workflowPage },
  {
    name: "Schedules",
    icon: CalendarClock,
    key: "s",
    scopes: ["jobs:read", "workflows:read"],
    page: () => <Schedules />,
  },
  {
    name: "Agents",
    icon: Bot,
    key: "a",
    scopes: ["agents:read"],
    page: ([id]) => (id ? <AgentPage key={id} id={id} /> : <Agents />),
  },
  {
    name: "Terminals",
    icon: SquareTerminal,
    key: "t",
    scopes: ["terminals:execute"],
    page: (ids) => <Terminals named={ids} />,
  },
  {
    name: "Bus",
    icon: MessagesSquare,
    key: "b",
    scopes: ["bus:read"],
    page: ([id]) => (id ? <BusRunPage key={id} id={id} /> : <Bus />),
  },
  {
    name: "Usage",
    icon: ChartColumn,
    key: "u",
    scopes: ["infer", "jobs:read", "workflows:read"],
    page: () => <Usage />,
  },
  { name: "Nodes", icon: Server, key: "n", scopes: readers, page: () => <Nodes /> },
  { name: "Tokens", icon: KeyRound, key: "k", scopes: ["owner"], page: () => <Tokens /> },
];

export const offeredViews = () => views.filter((view) => may(...view.scopes));

export const pathOf = (view: View) => view.name.toLowerCase();
