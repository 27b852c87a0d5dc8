import type { ComponentChildren } from "preact";
import { useEffect } from "preact/hooks";
import { attention } from "../lib/attention";
import { href } from "../lib/route";
import { useStore } from "../lib/store";

interface PageProps {
  title: string;
  /** The view that this page is a part of. */
  under?: string;
  /** What stands next to the title. */
  badge?: ComponentChildren;
  actions?: ComponentChildren;
  children: ComponentChildren;
}

export function Page({ title, under, badge, actions, children }: PageProps) {
  const waiting = useStore(attention).value?.length;
  useEffect(() => {
    document.title = `${waiting ? `(${waiting}) ` : ""}${title} · Firefly`;
  }, [title, waiting]);
  return (
    <>
      <header class="page-head">
        <div class="title">
          {under && (
            <a class="crumb" href={href(under.toLowerCase())} aria-label={`Back to ${under.toLowerCase()}`}>
              {under}
            </a>
          )}
          <h1 title={title}>{title}</h1>
          {badge}
        </div>
        <div class="row">{actions}</div>
      </header>
      {children}
    </>
  );
}

interface CardProps {
  title?: string;
  actions?: ComponentChildren;
  /** Lets the content, such as a table, reach the edges. */
  flush?: boolean;
  children: ComponentChildren;
}

export function Card({ title, actions, flush, children }: CardProps) {
  return (
    <section class="card" aria-label={title}>
      {title && (
        <header>
          <h2>{title}</h2>
          <div class="row">{actions}</div>
        </header>
      )}
      <div class={flush ? "flush" : "stack padded"}>{children}</div>
    </section>
  );
}

/** The main content, and a narrow column beside it where there is room. */
export function Split({ aside, children }: { aside: ComponentChildren; children: ComponentChildren }) {
  return (
    <div class="split">
      <div class="stack">{children}</div>
      <div class="stack">{aside}</div>
    </div>
  );
}

/** Names and values, less those that are empty. */
export function Facts({ of }: { of: Record<string, ComponentChildren> }) {
  return (
    <dl class="facts">
      {Object.entries(of)
        .filter(([, value]) => value)
        .map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}

/** Links to the parts of one page. */
export function Tabs({ current, tabs }: { current: string; tabs: { name: string; href: string }[] }) {
  return (
    <div class="tabs">
      {tabs.map((tab) => (
        <a key={tab.name} href={tab.href} aria-current={tab.name === current ? "page" : undefined}>
          {tab.name}
        </a>
      ))}
    </div>
  );
}

export const code = (text?: string) => text && <code>{text}</code>;

/** A long path on one line, which keeps its end. A click selects all of it. */
export const path = (text: string) =>
  text && (
    <code class="clip path" title={text}>
      <bdi dir="ltr">{text}</bdi>
    </code>
  );
