// Puts numbers, sizes and times into words.

/** @param {number} n */
export const count = (n) => n.toLocaleString("en", {maximumFractionDigits: 1});

/** @param {number} n @param {string} noun */
export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

/** @param {number} bytes */
export function size(bytes) {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 4);
  return `${count(bytes / 1024 ** power)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/** @type {[string, number][]} */
const UNITS = [["d", 86_400_000], ["h", 3_600_000], ["min", 60_000], ["s", 1000], ["ms", 1]];

/** Gives a length of time exactly, or in its largest units only. @param {number} seconds @param {number} [units] */
export function span(seconds, units = UNITS.length) {
  let left = Math.round(seconds * 1000);
  const largest = UNITS.findIndex(([, length]) => length <= left);
  if (largest < 0) return "0 s";
  const parts = [];
  for (const [unit, length] of UNITS.slice(largest, largest + units)) {
    if (left >= length) parts.push(`${count(Math.floor(left / length))} ${unit}`);
    left %= length;
  }
  return parts.join(" ");
}

/** Both times are the collector's, as the browser's clock may differ. @param {string} time @param {string} now */
export function ago(time, now) {
  return `${span(Math.max(0, Math.round((Date.parse(now) - Date.parse(time)) / 1000)), 2)} ago`;
}

/** @param {unknown} error */
export const describe = (error) => (error instanceof Error ? error.message : String(error));
