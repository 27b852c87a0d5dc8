import type { LucideIcon } from "lucide-preact";

export interface ButtonLook {
  label: string;
  icon?: LucideIcon;
  look?: "primary" | "danger" | "quiet";
  /** The key that presses it. */
  shortcut?: string;
}

interface ButtonProps extends ButtonLook {
  /** A busy button is not `disabled`, which would drop the keyboard's focus. */
  busy?: boolean;
  onClick: () => void;
}

export function Button({ label, icon: Icon, look, shortcut, busy, onClick }: ButtonProps) {
  return (
    <button type="button" class={look} data-key={shortcut} aria-disabled={busy} onClick={busy ? undefined : onClick}>
      {Icon && <Icon />}
      {label}
    </button>
  );
}

export function IconButton({ label, icon: Icon, shortcut, onClick }: ButtonProps & { icon: LucideIcon }) {
  return (
    <button type="button" class="quiet square" aria-label={label} title={label} data-key={shortcut} onClick={onClick}>
      <Icon />
    </button>
  );
}
