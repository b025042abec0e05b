// Where the user is. It all lives in the address, so every view can be bookmarked and shared.

export function currentPlace() {
  const [, page, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/);
  const { namespace, ...parameters } = Object.fromEntries(new URLSearchParams(query));
  return { page: page || "edits", namespace: namespace || "default", parameters };
}

export function toQuery(parameters) {
  const given = Object.entries(parameters).filter(([, value]) => value != null && value !== "" && value !== false);
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

export function href(page, parameters = {}, namespace = currentPlace().namespace) {
  return `#/${page}${toQuery({ ...parameters, namespace: namespace === "default" ? null : namespace })}`;
}

export const entityHref = (name, id, more = {}) => href("entity", { subject: name, subject_id: id, ...more });

export function go(address) {
  if (address === location.hash) dispatchEvent(new HashChangeEvent("hashchange"));
  else location.hash = address;
}

/** Notes a page's own controls in the address, without drawing the page again. */
export function remember(parameters) {
  history.replaceState(null, "", href(currentPlace().page, parameters));
}
