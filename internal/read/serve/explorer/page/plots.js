// The kinds of chart: stacked bars, lines, a map of durations, and sparklines.
import {shape, timeChart} from "./chart.js";
import {make} from "./dom.js";
import {amount, duration} from "./time.js";
import {count, plural} from "./words.js";

/**
 * @typedef {import("./api.js").Steps} Steps
 * @typedef {{name: string, colour: string, values: number[]}} Plotted a value that is NaN is missing
 */

/**
 * Returns a round scale that has zero and some values.
 * @param {number[]} values @param {(n: number) => string} write
 */
function scaleOf(values, write) {
  const known = values.filter(Number.isFinite);
  const least = known.reduce((a, b) => Math.min(a, b), 0),
    most = known.reduce((a, b) => Math.max(a, b), 0);
  const third = (most - least || 3) / 3,
    power = 10 ** Math.floor(Math.log10(third));
  const every = power * ([1, 2, 5].find((factor) => factor * power >= third) ?? 10);
  const low = Math.floor(least / every),
    parts = Math.max(Math.ceil(most / every) - low, 1);
  /** @type {[number, string][]} */
  const marks = Array.from({length: parts + 1}, (_, i) => [i / parts, write((low + i) * every)]);
  return {marks, shareOf: (/** @type {number} */ value) => (value / every - low) / parts};
}

/** @param {Plotted[]} series @param {(n: number) => string} write @param {number} step */
function valuesAt(series, write, step) {
  const known = series.filter(({values}) => Number.isFinite(values[step]));
  known.sort((a, b) => b.values[step] - a.values[step]);
  return known.slice(0, 8).map(({name, values}) => `${name.slice(0, 60)}: ${write(values[step])}`);
}

/** @param {string} colour */
export const swatch = (colour) => make("span", {className: `swatch ${colour}`, ariaHidden: "true"});

/** @param {[string, Node | string][]} keys each a colour and its meaning @param {Node | false} [hint] */
export const legend = (keys, hint) =>
  make(
    "p",
    {className: "legend"},
    ...keys.map(([colour, meaning]) => make("span", {}, swatch(colour), meaning)),
    hint && make("span", {className: "hint"}, hint),
  );

/** @param {string} label @param {Steps} steps @param {Plotted[]} series from the bottom */
export function bars(label, steps, series) {
  const sums = Array.from({length: steps.count}, (_, step) => series.reduce((sum, s) => sum + s.values[step], 0));
  const {marks, shareOf} = scaleOf([...sums, 3], amount);
  return timeChart({
    label,
    steps,
    marks,
    height: 140,
    tell: (step) => valuesAt(series, count, step),
    draw: ({x, y}) =>
      sums.flatMap((_, step) => {
        let below = y(0);
        return series
          .filter(({values}) => values[step] > 0)
          .map(({colour, values}) => {
            const height = Math.max(y(0) - y(shareOf(values[step])), 1); // A single error must show.
            below -= height;
            return shape("rect", {class: colour, x: x(step), y: below, width: Math.max(x(1) - x(0) - 1, 1), height});
          });
      }),
  });
}

/**
 * A value with no neighbour becomes a dot.
 * @param {number[]} values @param {(step: number, value: number) => string} point
 */
const pathOf = (values, point) =>
  values
    .map((value, step) => {
      if (!Number.isFinite(value)) return "";
      return Number.isFinite(values[step - 1]) ? `L${point(step, value)}` : `M${point(step, value)}h0`;
    })
    .join("");

/**
 * @param {string} label @param {Steps} steps @param {Plotted[]} series @param {(n: number) => string} write
 * @param {number} [height]
 */
export function lines(label, steps, series, write, height = 150) {
  const {marks, shareOf} = scaleOf(
    series.flatMap((s) => s.values),
    write,
  );
  return timeChart({
    label,
    steps,
    marks,
    height,
    tell: (step) => valuesAt(series, write, step),
    draw: ({x, y}) =>
      series.map(({colour, values}) =>
        shape("path", {class: `line ${colour}`, d: pathOf(values, (step, v) => `${x(step + 0.5)},${y(shareOf(v))}`)}),
      ),
  });
}

/** @param {number[]} values @param {string} colour */
export function sparkline(values, colour) {
  const most = Math.max(...values.filter(Number.isFinite), Number.MIN_VALUE);
  const d = pathOf(values, (step, value) => `${(100 * (step + 0.5)) / values.length},${22 - 20 * (value / most)}`);
  const frame = {class: "sparkline", viewBox: "0 0 100 24", preserveAspectRatio: "none", "aria-hidden": "true"};
  return shape("svg", frame, shape("path", {class: `line ${colour}`, d}));
}

/**
 * A darker cell has more spans, and the red part of it is the share that failed.
 * @param {import("./api.js").Durations} of
 */
export function durationMap({steps, cells}) {
  const logOf = (/** @type {number} */ millis) => Math.log10(Math.max(millis, 0.001));
  const low = Math.floor(Math.min(...cells.map((c) => logOf(c.least))));
  const decades = Math.max(Math.ceil(Math.max(...cells.map((c) => logOf(c.most)))) - low, 1);
  const busiest = Math.max(...cells.map((c) => c.spans));
  /** @type {[number, string][]} */
  const marks = Array.from({length: decades + 1}, (_, i) => [i / decades, duration(10 ** (low + i))]);
  return timeChart({
    label: "Durations of the spans",
    steps,
    marks,
    height: 200,
    tell: (step) => {
      const own = cells.filter((c) => c.step === step);
      const sum = (/** @type {"spans" | "errors"} */ key) => own.reduce((total, c) => total + c[key], 0);
      const longest = own.length ? [`Up to ${duration(Math.max(...own.map((c) => c.most)))}`] : [];
      return [`${plural(sum("spans"), "span")}, ${count(sum("errors"))} failed`, ...longest];
    },
    draw: ({x, y}) =>
      cells.flatMap((c) => {
        const top = y((logOf(c.most) - low) / decades),
          width = Math.max(x(1) - x(0) - 1, 1);
        const opacity = 0.25 + (0.75 * Math.log1p(c.spans)) / Math.log1p(busiest);
        const cell = {
          x: x(c.step),
          y: top,
          width,
          height: Math.max(y((logOf(c.least) - low) / decades) - top, 1),
          opacity,
        };
        const failed = {...cell, class: "failed", width: Math.max((width * c.errors) / c.spans, 2), opacity: 1};
        return [shape("rect", {...cell, class: "colour-0"}), ...(c.errors ? [shape("rect", failed)] : [])];
      }),
  });
}
