// Light or dark: the system's choice, until the user makes one.

import { h } from "./dom.js";
import { icon } from "./icons.js";

const STORED_AS = "ripplewire.theme";
const { dataset } = document.documentElement;

function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null; // The browser's settings can forbid storage; the choice then lasts as long as the page.
  }
}

function toggle() {
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
  withStorage((storage) => storage.setItem(STORED_AS, dataset.theme));
}

dataset.theme = withStorage((storage) => storage.getItem(STORED_AS)) ?? "";

export function themeButton() {
  const label = "Switch between light and dark";
  return h("button.icon-button", { type: "button", title: label, "aria-label": label, onclick: toggle }, icon("theme"));
}
