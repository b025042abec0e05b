// When work runs: after a pause in typing, again and again while a page is open, or only its latest request.

export function debounced(action, milliseconds, signal) {
  let timer;
  signal?.addEventListener("abort", () => clearTimeout(timer));
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, milliseconds);
  };
}

/** Runs never overlap, and a hidden tab costs the server nothing. `action` shows its own failures. */
export async function repeat(action, milliseconds, signal) {
  while (true) {
    await new Promise((resolve) => setTimeout(resolve, milliseconds));
    if (signal?.aborted) return;
    if (!document.hidden) await action().catch(() => {});
  }
}

/** Each call of the result cancels the signal that the last call gave, so a slow reply cannot replace a newer one. */
export function latestOnly(parent) {
  let controller;
  parent?.addEventListener("abort", () => controller?.abort());
  return () => {
    controller?.abort();
    controller = new AbortController();
    if (parent?.aborted) controller.abort();
    return controller.signal;
  };
}
