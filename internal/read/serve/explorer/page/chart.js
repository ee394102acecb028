// The frame of every chart over time: its axes, its cursor, and zooming by mouse, finger or keyboard.
import {make} from "./dom.js";
import {dateAndTime, onClock, zoneOffset, zoom} from "./time.js";

/** @param {string} tag @param {Record<string, string | number>} attributes @param {(Node | string)[]} children */
export function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.append(...children);
  return made;
}

/**
 * @typedef {{x: (step: number) => number, y: (share: number) => number}} Scales
 *   They give where a step begins, and where a share of the height lies.
 * @typedef {object} Chart
 * @property {string} label
 * @property {import("./api.js").Steps} steps
 * @property {number} height
 * @property {[number, string][]} marks on the vertical axis, each at a share of the height
 * @property {(scales: Scales) => SVGElement[]} draw
 * @property {(step: number) => string[]} tell the lines of the tip for a step
 */

const LEFT = 52,
  RIGHT = 8,
  TOP = 8,
  BOTTOM = 22;

const MINUTE = 60_000,
  HOUR = 60 * MINUTE,
  DAY = 24 * HOUR;
const TICKS = [
  ...[1, 5, 15, 30].map((seconds) => seconds * 1000),
  ...[1, 2, 5, 10, 15, 30].map((minutes) => minutes * MINUTE),
  ...[1, 3, 6, 12].map((hours) => hours * HOUR),
  ...[1, 2, 7].map((days) => days * DAY),
];

/** Returns round times with their labels. @param {number} from @param {number} to @param {number} most */
function ticks(from, to, most) {
  const every = TICKS.find((length) => (to - from) / length <= most) ?? Math.ceil((to - from) / most / DAY) * DAY;
  const all = [];
  for (let even = Math.ceil((from + zoneOffset(from)) / every) * every - zoneOffset(from); even < to; even += every) {
    // Ticks that are hours apart stay round on the clock when daylight time begins or ends.
    const time = every > HOUR ? even + zoneOffset(from) - zoneOffset(even) : even;
    const [date, clock] = onClock(time).split("T");
    const isDay = every >= DAY || clock.startsWith("00:00:00");
    all.push({time, label: isDay ? date.slice(every > 30 * DAY ? 0 : 5) : clock.slice(0, every < MINUTE ? 8 : 5)});
  }
  return all;
}

/** @param {Chart} chart @param {number} width */
function axes({steps, height, marks}, width) {
  /** @type {Scales} */
  const scales = {
    x: (step) => LEFT + (step / steps.count) * (width - LEFT - RIGHT),
    y: (share) => height - BOTTOM - share * (height - BOTTOM - TOP),
  };
  const shapes = marks.flatMap(([share, text]) => [
    shape("line", {class: "rule", x1: LEFT, x2: width - RIGHT, y1: scales.y(share), y2: scales.y(share)}),
    shape("text", {x: LEFT - 6, y: scales.y(share) + 4, "text-anchor": "end"}, text),
  ]);
  for (const {time, label} of ticks(steps.first, steps.first + steps.count * steps.length, (width - LEFT) / 80)) {
    const x = scales.x((time - steps.first) / steps.length);
    if (x < width - 24) shapes.push(shape("text", {x, y: height - 5, "text-anchor": "middle"}, label));
  }
  return {scales, shapes};
}

/** @param {Chart} chart */
export function timeChart(chart) {
  const {steps, height} = chart;
  const svg = shape("svg", {height, "aria-hidden": "true"});
  const cursor = shape("rect", {class: "cursor", y: TOP, height: height - TOP - BOTTOM, width: 0});
  const tip = make("div", {className: "tip", role: "status"});
  const ariaLabel = `${chart.label}. Arrow keys move, with Shift they select, and Enter zooms.`;
  const id = `chart-${encodeURIComponent(chart.label)}`;
  const box = make("div", {id, className: "chart", tabIndex: 0, role: "group", ariaLabel}, svg, tip);
  let x = (/** @type {number} */ step) => step;
  let at = steps.count - 1,
    anchor = at,
    isDragging = false;

  new ResizeObserver(() => {
    if (box.clientWidth <= LEFT + RIGHT) return; // It is also told when the chart leaves the page.
    const {scales, shapes} = axes(chart, box.clientWidth);
    x = scales.x;
    svg.replaceChildren(...shapes, ...chart.draw(scales), cursor);
    showCursor();
  }).observe(box);

  /** @param {number} step @param {boolean} extends_ */
  function moveTo(step, extends_) {
    at = Math.min(Math.max(step, 0), steps.count - 1);
    if (!extends_) anchor = at;
    cursor.setAttribute("x", String(x(Math.min(at, anchor))));
    cursor.setAttribute("width", String(x(Math.abs(at - anchor) + 1) - x(0)));
    tip.textContent = [dateAndTime(steps.first + at * steps.length), ...chart.tell(at)].join("\n");
    const isOnLeft = at < steps.count / 2;
    tip.style.left = isOnLeft ? `${x(at + 1) + 8}px` : "";
    tip.style.right = isOnLeft ? "" : `${box.clientWidth - x(at) + 8}px`;
  }
  /** The keyboard must see what Enter would zoom to. */
  const showCursor = () => box.matches(":focus-visible") && moveTo(at, true);
  const zoomIn = () =>
    zoom({
      from: steps.first + Math.min(at, anchor) * steps.length,
      to: steps.first + (Math.max(at, anchor) + 1) * steps.length,
    });
  /** @param {PointerEvent} event */
  const stepUnder = (event) => Math.floor((event.clientX - box.getBoundingClientRect().left - x(0)) / (x(1) - x(0)));

  box.onpointerdown = (event) => {
    isDragging = event.button === 0;
    box.setPointerCapture(event.pointerId);
    moveTo(stepUnder(event), false);
  };
  box.onpointermove = (event) => moveTo(stepUnder(event), isDragging);
  box.onpointerup = () => {
    if (isDragging && at !== anchor) zoomIn();
    isDragging = false;
  };
  box.onpointercancel = () => (isDragging = false);
  box.onpointerleave = box.onblur = () => {
    cursor.setAttribute("width", "0");
    tip.textContent = "";
  };
  box.onfocus = showCursor;
  box.onkeydown = (event) => {
    const next = {ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: steps.count}[event.key];
    if (event.key === "Enter") zoomIn();
    if (next === undefined || event.altKey) return;
    event.preventDefault();
    moveTo(next, event.shiftKey);
  };
  return box;
}
