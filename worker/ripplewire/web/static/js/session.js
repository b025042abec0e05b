// Who is signed in, and the form to sign in. The key is sent once, and the server answers with a cookie.

import { ApiError, request } from "./api.js";
import { field, form, textInput } from "./controls.js";
import { h } from "./dom.js";
import { useZone } from "./zone.js";

export const session = {};

export const mayWrite = () => session.scope !== "read";

/** False if a key is needed first. */
export async function resumeSession() {
  try {
    Object.assign(session, await request("GET", "v1/session"));
    useZone(session.timezone);
    return true;
  } catch (error) {
    if (error.status === 401) return false;
    throw error;
  }
}

export async function signOut() {
  await request("DELETE", "v1/session");
  location.reload();
}

export const brand = () => h("a.brand", h("img", { src: "static/icon.svg", alt: "" }), "Ripplewire");

export function signInPage() {
  async function submit({ key = "" }) {
    if (!/^[ -~]+$/.test(key.trim())) throw new ApiError("That is not an API key.");
    await request("POST", "v1/session", { headers: { Authorization: `Bearer ${key.trim()}` } });
    location.reload();
  }
  const key = textInput("key", { type: "password", required: true, autofocus: true, autocomplete: "current-password" });
  const hint = ["An administrator makes one with ", h("code", "ripplewire keys create"), "."];
  const content = form(submit, field("API key", key, hint), h("button.button.primary", "Sign in"));
  return h("main.alone", brand(), h("section.card", h("h1", "Sign in"), content));
}
