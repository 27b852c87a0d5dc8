import { CircleCheck, type LucideIcon } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { State } from "./state";

interface ItemProps {
  href: string;
  icon: LucideIcon;
  name: string;
  state?: string;
  children?: ComponentChildren;
}

export const Item = ({ href, icon: Icon, name, state, children }: ItemProps) => (
  <a href={href} aria-current={location.hash === href || undefined}>
    <Icon />
    <strong class="clip">{name}</strong>
    <span class="clip faint">{children}</span>
    {state && <State of={state} />}
  </a>
);

/** A list of `li` elements, each with an `Item`. */
export const Items = ({ empty, children }: { empty: string; children: ComponentChildren[] }) =>
  children.length ? (
    <ul class="items">{children}</ul>
  ) : (
    <p class="row padded faint">
      <CircleCheck />
      {empty}
    </p>
  );
