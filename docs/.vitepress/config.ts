import { defineConfig } from "vitepress";
import { sidebar } from "./sidebar";

export default defineConfig({
  title: "Firefly",
  description: "A local model API, job queue and agent fleet on the coding CLIs that you are signed in to",
  outDir: "../dist/site",
  cacheDir: "../.cache/vitepress",
  head: [["link", { rel: "icon", href: "/icon.svg" }]],
  // The manual shows the service's own addresses, which are no pages of the site.
  ignoreDeadLinks: "localhostLinks",
  markdown: {
    // Pages are plain Markdown: "<ID>" and "{{input.task}}" in them are text, not Vue.
    html: false,
    config(markdown) {
      const inlineCode = markdown.renderer.rules.code_inline;
      markdown.renderer.rules.code_inline = (tokens, index, ...rest) => {
        tokens[index]?.attrSet("v-pre", "");
        return inlineCode?.(tokens, index, ...rest) ?? "";
      };
    },
  },
  themeConfig: {
    logo: "/icon.svg",
    nav: [{ text: "Manual", link: "/quick-start" }],
    search: { provider: "local" },
    sidebar,
  },
  // Three.js is one large chunk, which only the home page loads.
  vite: { build: { chunkSizeWarningLimit: 800 } },
});
