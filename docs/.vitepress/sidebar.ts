import { readdirSync, readFileSync } from "node:fs";
import type { DefaultTheme } from "vitepress";

const sections: Record<string, string[]> = {
  Start: ["quick-start", "choosing", "recipes", "console", "glossary", "security", "limits"],
  Completions: ["clients", "model-apis", "parameters", "inference"],
  Jobs: ["jobs", "workspaces", "checks", "landing", "steering", "own-setup"],
  Automation: ["workflows", "schedules", "notifications", "usage", "mcp"],
  "Agents and machines": ["agents", "bus", "nodes"],
  Operating: ["installing", "providers", "operating", "storage", "monitoring", "troubleshooting"],
  Reference: ["cli", "commands", "configuration", "api", "operations", "metrics", "performance"],
  Contributing: ["architecture", "testing"],
};

const folder = new URL("..", import.meta.url);

function entry(page: string): DefaultTheme.SidebarItem {
  const [heading] = readFileSync(new URL(`${page}.md`, folder), "utf8").split("\n", 1);
  return { text: heading?.replace("# ", ""), link: `/${page}` };
}

const listed = ["index", ...Object.values(sections).flat()].map((page) => `${page}.md`);
const unlisted = readdirSync(folder).filter((file) => file.endsWith(".md") && !listed.includes(file));
if (unlisted.length > 0) {
  throw new Error(`add ${unlisted.join(", ")} to a section in docs/.vitepress/sidebar.ts`);
}

export const sidebar: DefaultTheme.SidebarItem[] = Object.entries(sections).map(([text, pages]) => ({
  text,
  items: pages.map(entry),
}));
