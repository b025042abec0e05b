// Line icons on a 20 by 20 grid.

const RING = "M17.5 10a7.5 7.5 0 1 1-15 0a7.5 7.5 0 0 1 15 0";
const PATHS = {
  alert: "M10 3l7.5 13.5h-15zM10 8.5v3.5M10 14.3v.1",
  arrow: "M4 10h12M11.5 5.5L16 10l-4.5 4.5",
  ask: "M4.5 3.5h11a2 2 0 0 1 2 2v6.5a2 2 0 0 1-2 2H9l-3.5 3v-3h-1a2 2 0 0 1-2-2V5.5a2 2 0 0 1 2-2M6.5 7.3h7M6.5 10.3h4",
  bell: "M3.5 14.5c1.2-1.2 1.7-3 1.7-6.2a4.8 4.8 0 0 1 9.6 0c0 3.2.5 5 1.7 6.2zM8.3 17.3h3.4",
  book: "M4 15.5v-11a2 2 0 0 1 2-2h10v11H6a2 2 0 0 0 0 4h10v-4M7.5 6h5",
  check: `${RING}M6.8 10.2l2.2 2.2 4.2-4.6`,
  clock: `${RING}M10 6v4.3l2.7 1.6`,
  close: "M5 5l10 10M15 5L5 15",
  edits: "M3 6.5h13M13 3.5l3 3-3 3M17 13.5H4M7 10.5l-3 3 3 3",
  health: "M2 10.5h3.5l2.3-6 4.2 11 2.3-5H18",
  key: "M10 13a3.5 3.5 0 1 1-7 0a3.5 3.5 0 0 1 7 0M9 10.5l7.5-7.5M13.8 5.7L16 8",
  ledger:
    "M16 5c0 1.4-2.7 2.5-6 2.5S4 6.4 4 5s2.7-2.5 6-2.5S16 3.6 16 5v10c0 1.4-2.7 2.5-6 2.5S4 16.4 4 15V5M4 10c0 1.4 2.7 2.5 6 2.5s6-1.1 6-2.5",
  model: "M10 2.5l1.9 5.6 5.6 1.9-5.6 1.9L10 17.5l-1.9-5.6L2.5 10l5.6-1.9z",
  plus: "M10 4.5v11M4.5 10h11",
  review: "M2.5 11l2.3-7h10.4l2.3 7v5h-15zM2.5 11h4.3l1 2h4.4l1-2h4.3",
  search: "M14.5 9a5.5 5.5 0 1 1-11 0a5.5 5.5 0 0 1 11 0M13 13l4 4",
  tables: "M3 4h14v12H3zM3 8h14M3 12h14M8 4v12",
  theme: "M16.5 11.8A7 7 0 1 1 8.2 3.5a5.8 5.8 0 0 0 8.3 8.3",
  watch:
    "M1.8 10S4.8 4.5 10 4.5s8.2 5.5 8.2 5.5-3 5.5-8.2 5.5S1.8 10 1.8 10M12.3 10a2.3 2.3 0 1 1-4.6 0a2.3 2.3 0 0 1 4.6 0",
};

export function icon(name) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("viewBox", "0 0 20 20");
  svg.setAttribute("class", "icon");
  svg.setAttribute("aria-hidden", "true");
  path.setAttribute("d", PATHS[name]);
  svg.append(path);
  return svg;
}
