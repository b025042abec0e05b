// News that one part of the console has for the others.

const bus = new EventTarget();

/** "edited": the user changed the ledger. "counts": a figure in the menu changed. "unauthorized": a key is needed. */
export const announce = (name) => bus.dispatchEvent(new Event(name));
export const listen = (name, listener, signal) => bus.addEventListener(name, listener, { signal });
