import { Moon, Sun, SunMoon } from "lucide-preact";
import { Store, useStore } from "../lib/store";
import { IconButton } from "../ui/button";

const key = "firefly.theme";

const themes = {
  system: { icon: SunMoon, next: "light" },
  light: { icon: Sun, next: "dark" },
  dark: { icon: Moon, next: "system" },
} as const;

type Theme = keyof typeof themes;

const saved = localStorage.getItem(key) ?? "";
const theme = new Store<Theme>(saved in themes ? (saved as Theme) : "system");

export function applyTheme() {
  document.documentElement.dataset.theme = theme.value;
}

export function ThemeSwitch() {
  const current = useStore(theme);
  const { icon, next } = themes[current];
  function change() {
    localStorage.setItem(key, next);
    theme.set(next);
    applyTheme();
  }
  return <IconButton label={`Theme: ${current}`} icon={icon} onClick={change} />;
}
