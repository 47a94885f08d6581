// Light or dark: the system's choice, unless the user has chosen the other.

import { redraw } from "./actions.js";

const prefersDark = matchMedia("(prefers-color-scheme: dark)");

export function applyTheme() {
  document.documentElement.style.colorScheme = localStorage.getItem("theme") ?? "";
}

export function switchTheme() {
  if (localStorage.getItem("theme")) localStorage.removeItem("theme");
  else localStorage.setItem("theme", prefersDark.matches ? "light" : "dark");
  applyTheme();
  redraw();
}

prefersDark.addEventListener("change", () => {
  localStorage.removeItem("theme");
  applyTheme();
  redraw();
});
