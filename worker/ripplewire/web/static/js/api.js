// Calls to the HTTP API. Addresses are relative, so the console also works under a proxy's path.

import { currentPlace, toQuery } from "./place.js";
import { announce } from "./signals.js";

export class ApiError extends Error {
  constructor(message, status = 0, body = {}) {
    super(message);
    Object.assign(this, { status, body });
  }
}

export async function request(method, path, { query = {}, body, ...options } = {}) {
  let response, text;
  try {
    response = await fetch(path + toQuery(query), {
      method,
      ...options,
      body: typeof body === "object" && !(body instanceof Blob) ? JSON.stringify(body) : body,
    });
    text = await response.text();
  } catch {
    options.signal?.throwIfAborted();
    throw new ApiError("The server cannot be reached. Check that Ripplewire is running.");
  }
  const reply = text && response.headers.get("content-type")?.includes("json") ? JSON.parse(text) : {};
  if (response.ok) return reply;
  if (response.status === 401 && path !== "v1/session") announce("unauthorized");
  throw new ApiError(reply.error ?? `The server replied with status ${response.status}.`, response.status, reply);
}

/** Reads in the namespace that the user has open. */
export const get = (path, query, signal) => request("GET", path, { query: inNamespace(query), signal });

export const inNamespace = (fields) => ({ namespace: currentPlace().namespace, ...fields });

/** Whether the user should be told of it. One that is a bug of ours also goes to the browser's log. */
export function isWorthShowing(error) {
  if (error.name === "AbortError") return false;
  if (!(error instanceof ApiError)) reportError(error);
  return true;
}
