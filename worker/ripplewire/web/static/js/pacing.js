// When work runs: after a pause in typing, again and again while a page is open, or only its latest request.

export function debounced(action, milliseconds, signal) {
  let timer;
  signal?.addEventListener("abort", () => clearTimeout(timer));
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, milliseconds);
  };
}

const REST_PER_WORK = 8;
const LONGEST_REST = 20000;

/** A slow run earns the server a longer rest, and a hidden tab costs it nothing. `action` shows its own failures. */
export async function repeat(action, milliseconds, signal) {
  let rest = milliseconds;
  while (true) {
    await new Promise((resolve) => setTimeout(resolve, rest));
    if (signal?.aborted) return;
    const started = performance.now();
    if (!document.hidden) await action().catch(() => {});
    rest = Math.max(milliseconds, Math.min(LONGEST_REST, (performance.now() - started) * REST_PER_WORK));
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
