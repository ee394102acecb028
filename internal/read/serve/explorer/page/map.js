// Draws the calls between services, databases and queues, with each caller to the left of what it calls.
import {at} from "./address.js";
import {shape} from "./chart.js";
import {make} from "./dom.js";
import {isAiling, nothing, remark, serviceName} from "./panel.js";
import {term} from "./search.js";
import {percent} from "./time.js";
import {count, plural} from "./words.js";

/**
 * @typedef {import("./api.js").Call} Call
 * @typedef {import("./api.js").Peer & {column: number, x: number, y: number, callers: Box[], calls: number,
 *   errors: number}} Box
 */

const WIDTH = 164,
  HEIGHT = 42,
  ACROSS = 64,
  DOWN = 18;
const MOST_CALLS = 80;

/** @param {Call[]} calls */
function boxesOf(calls) {
  /** @type {Map<string, Box>} */
  const boxes = new Map();
  /** @param {import("./api.js").Peer} peer */
  const boxOf = (peer) => {
    const key = `${peer.kind} ${peer.name}`;
    const box = boxes.get(key) ?? {...peer, column: -1, x: 0, y: 0, callers: [], calls: 0, errors: 0};
    boxes.set(key, box);
    return box;
  };
  const arrows = calls.map((call) => ({...call, from: boxOf(call.from), to: boxOf(call.to)}));
  for (const {from, to, count, errors} of arrows) {
    to.callers.push(from);
    to.calls += count;
    to.errors += errors;
  }
  return {boxes: [...boxes.values()], arrows};
}

/** A box counts as the first while its callers are placed, which ends a cycle. @param {Box} box @returns {number} */
function columnOf(box) {
  if (box.column < 0) {
    box.column = 0;
    box.column = Math.max(-1, ...box.callers.map(columnOf)) + 1;
  }
  return box.column;
}

/** Puts each box near the height of its callers, so that few arrows cross. @param {Box[]} boxes */
function place(boxes) {
  const numbers = [...new Set(boxes.map(columnOf))].sort((a, b) => a - b);
  const columns = numbers.map((number) => boxes.filter((box) => box.column === number));
  const tallest = Math.max(...columns.map((column) => column.length));
  const pull = (/** @type {Box} */ box) => box.callers.reduce((sum, caller) => sum + caller.y / box.callers.length, 0);
  columns.forEach((column, across) =>
    column
      .sort((a, b) => pull(a) - pull(b))
      .forEach((box, down) => {
        box.x = 2 + across * (WIDTH + ACROSS);
        box.y = 2 + (down + (tallest - column.length) / 2) * (HEIGHT + DOWN);
      }),
  );
  return {width: 4 + columns.length * (WIDTH + ACROSS) - ACROSS, height: 4 + tallest * (HEIGHT + DOWN) - DOWN};
}

/** @param {{from: Box, to: Box, count: number, errors: number}} call @param {number} busiest */
function arrow({from, to, count: calls, errors}, busiest) {
  const [x1, y1, x2, y2] = [from.x + WIDTH, from.y + HEIGHT / 2, to.x, to.y + HEIGHT / 2];
  const d = `M${x1},${y1}C${x1 + ACROSS / 2},${y1} ${x2 - ACROSS / 2 - 8},${y2} ${x2 - 8},${y2}`;
  const [caller, callee] = [from.name, to.name].map(serviceName);
  const words = `${caller} to ${callee}: ${plural(calls, "call")}, ${count(errors)} failed`;
  return shape(
    "g",
    {class: isAiling(errors / calls) ? "failed" : "unknown", role: "img", "aria-label": words},
    shape("title", {}, words),
    shape("path", {class: "arrow", d, "stroke-width": 1 + 2.5 * Math.sqrt(calls / busiest)}),
    shape("path", {d: `M${x2},${y2}l-9,-5v10z`}),
  );
}

/** @param {Box} box */
function node({name, kind, x, y, calls, errors}) {
  const title = serviceName(name),
    isService = kind === "service";
  const below = [
    isService ? "" : kind,
    errors ? `${percent(errors / calls)} failed` : calls ? plural(calls, "call") : "",
  ];
  const attributes = {class: `node ${isAiling(errors / calls) ? "ailing" : ""}`};
  const address = isService ? {href: at("services", {q: term("service", ":", name)})} : undefined;
  return shape(
    isService ? "a" : "g",
    {...attributes, ...address},
    shape("title", {}, title),
    shape("rect", {x, y, width: WIDTH, height: HEIGHT, rx: isService ? 6 : HEIGHT / 2}),
    shape("text", {class: "name", x: x + WIDTH / 2, y: y + 18}, title.length > 20 ? `${title.slice(0, 19)}…` : title),
    shape("text", {x: x + WIDTH / 2, y: y + 33}, below.filter(Boolean).join(" · ") || "caller"),
  );
}

/** @param {import("./api.js").Calls} answer the busiest first */
export function callMap({calls, total, share}) {
  if (total === 0) return [nothing("calls between services", "They show once services pass their trace context on.")];
  const {boxes, arrows} = boxesOf(calls.slice(0, MOST_CALLS));
  const svg = shape("svg", place(boxes));
  svg.append(...arrows.map((one) => arrow(one, calls[0].count)), ...boxes.map(node));
  return [
    make("div", {className: "map", tabIndex: 0, role: "group", ariaLabel: "Map of the calls"}, svg),
    share < 1 && remark(`The counts are scaled up from ${percent(share)} of the traces. A shorter range counts all.`),
    total > MOST_CALLS && remark(`These are the ${MOST_CALLS} busiest of ${count(total)} kinds of call.`),
  ];
}
