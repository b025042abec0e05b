// The console's one time zone. It is the server's, since that is where a date with no offset is read.

const MINUTE = 60e3;
const DAY = 86400e3;
const WITHOUT_OFFSET = /^(\d{4})(?:-(\d\d)(?:-(\d\d)(?:[T ](\d\d)(:\d\d(?::\d\d(?:\.\d+)?)?)?)?)?)?$/i;

export let timeZone = "UTC";
let offsets;

export function useZone(name) {
  timeZone = name;
  offsets = new Intl.DateTimeFormat("en", { timeZone, timeZoneName: "longOffset" });
}

/** How far the zone's clocks are ahead of UTC at the instant. Both are in milliseconds. */
export function offsetAt(instant) {
  const [, sign, hours = 0, minutes = 0, seconds = 0] = offsets.format(instant).match(/GMT(?:(.)(\d+):(\d+):?(\d+)?)?/);
  return (sign === "+" ? 1000 : -1000) * (hours * 3600 + minutes * 60 + Number(seconds));
}

/** The instant at which the zone's clocks show what UTC's show at `wall`. If they show it twice, the first. */
export function fromWall(wall) {
  const [earlier, later] = [wall - DAY, wall + DAY].map((near) => wall - offsetAt(near));
  const shows = (instant) => instant + offsetAt(instant) === wall;
  return shows(later) && !shows(earlier) ? later : earlier;
}

/** Reads a date as the server does, into milliseconds. NaN if it is none. */
export function instantOf(text = "") {
  const parts = text.trim().match(WITHOUT_OFFSET);
  if (!parts) return /^\d{4}-/.test(text) ? Date.parse(text.replace(" ", "T")) : NaN;
  const [, year, month = "01", day = "01", hour = "00", rest = ":00"] = parts;
  const wall = Date.parse(`${year}-${month}-${day}T${hour}${rest}Z`);
  return Number.isNaN(wall) ? NaN : fromWall(wall);
}

/** Such as "2024-05-01 09:30:00": what the zone's clocks show. */
export const wallText = (instant) => new Date(instant + offsetAt(instant)).toISOString().slice(0, 19).replace("T", " ");

/** An instant from the server as one would type it here, with nothing rounded away. A date stays as it is. */
export function typed(text) {
  if (!text?.endsWith("Z")) return text;
  const instant = Date.parse(text);
  const local = wallText(instant) + (text.match(/\.\d+/)?.[0] ?? "");
  // The hour that comes twice in autumn needs its offset.
  return Math.abs(instantOf(local) - instant) < MINUTE ? local : text;
}
