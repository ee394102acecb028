// The time range that holds across the views, and how times and amounts are written.
import {go, here, setting} from "./address.js";
import {count} from "./words.js";

/** @type {Record<string, number>} */
const UNITS = {s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000};

export const USUAL_RANGE = "1h";

/**
 * Reads an age such as 15m, or a time. It gives NaN for anything else, of which Date.parse would make much.
 * @param {string} text @param {number} now
 */
function moment(text, now) {
  const age = /^(\d+)([smhd])$/.exec(text);
  if (age) return Math.max(now - Number(age[1]) * UNITS[age[2]], 1);
  // The plus of an offset that is typed into an address arrives as a space.
  return /^\d{4}-\d\d-\d\d/.test(text) ? Date.parse(text.replace(/(T.*) /, "$1+")) : NaN;
}

export const isMistyped = () => ["from", "to"].some((end) => setting(end) && !moment(setting(end), Date.now()));

/** @typedef {{from: number, to: number}} Range */

/** An address that was mistyped gets the usual range. @returns {Range} */
export function range() {
  const now = Date.now();
  const to = moment(setting("to"), now) || now;
  return {from: moment(setting("from"), to) || moment(USUAL_RANGE, to), to};
}

/** Returns a range as the server and an address have it. @param {Range} range */
export const written = ({from, to}) => ({
  from: new Date(Math.floor(from)).toISOString(),
  to: new Date(Math.ceil(to)).toISOString(),
});

/** @param {Range} to */
export const zoom = (to) => go(here({...written(to), follow: "", open: ""}));

const isUTC = () => setting("zone") === "utc";

/** Returns what to add to a time, so that its UTC is the chosen zone's clock. @param {number} time */
export const zoneOffset = (time) => (isUTC() ? 0 : -new Date(time).getTimezoneOffset() * UNITS.m);

/** Returns the form 2026-01-31T09:00:00.000, in the chosen zone. @param {number} time */
export const onClock = (time) => new Date(time + zoneOffset(time)).toISOString().slice(0, 23);

/**
 * It is the reverse of onClock. A clock shows an hour twice when daylight time ends, so it takes the likely answer.
 * @param {string} text @param {number} likely
 */
export function fromClock(text, likely) {
  const asUTC = Date.parse(`${text}Z`);
  if (asUTC === likely + zoneOffset(likely)) return likely;
  return isUTC() ? asUTC : Date.parse(text);
}

/** @param {number} time */
export const dateAndTime = (time) => onClock(time).slice(0, 19).replace("T", " ");

/** Leaves the date out if it is today's. @param {number} time */
export function exactTime(time) {
  const [date, clock] = onClock(time).split("T");
  return onClock(Date.now()).startsWith(date) ? clock : `${date} ${clock}`;
}

/** Gives three digits, and a letter for thousands or millions. @param {number} n */
export function amount(n) {
  if (n !== 0 && Math.abs(n) < 0.001) return n.toExponential(1);
  return n.toLocaleString("en", {maximumSignificantDigits: 3, notation: Math.abs(n) < 10_000 ? "standard" : "compact"});
}

/** @param {number} share */
export const percent = (share) => (share > 0 && share < 0.001 ? "<0.1%" : `${count(share * 100)}%`);

/** @param {number} millis */
export function duration(millis) {
  if (millis >= 2 * UNITS.h) return `${amount(millis / UNITS.h)} h`;
  if (millis >= 2 * UNITS.m) return `${amount(millis / UNITS.m)} min`;
  if (millis >= UNITS.s) return `${amount(millis / UNITS.s)} s`;
  if (millis >= 1) return `${amount(millis)} ms`;
  return millis === 0 ? "0" : `${amount(millis * 1000)} µs`;
}
