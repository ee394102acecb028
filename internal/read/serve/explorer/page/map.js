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
 * @typedef {{column: number, x: number, y: number, height: number, callers: Place[]}} Place
 * @typedef {import("./api.js").Peer & Place & {calls: number, errors: number}} Box
 * @typedef {{from: Box, to: Box, count: number, errors: number, lanes: Place[]}} Arrow
 *   It has a lane in each column that it passes. Behind a box, it would seem to be that one's call.
 */

const WIDTH = 164,
  HEIGHT = 42,
  ACROSS = 64,
  DOWN = 18;
const MOST_CALLS = 80;

/** A longer name is squeezed to fit its box, and one beyond the longest is cut. */
const ROOMY_NAME = 17,
  LONGEST_NAME = 23;

/** @param {Call[]} calls */
function boxesOf(calls) {
  /** @type {Map<string, Box>} */
  const boxes = new Map();
  /** @param {import("./api.js").Peer} peer */
  const boxOf = (peer) => {
    const key = `${peer.kind} ${peer.name}`;
    const box = boxes.get(key) ?? {...peer, column: -1, x: 0, y: 0, height: HEIGHT, callers: [], calls: 0, errors: 0};
    boxes.set(key, box);
    return box;
  };
  /** @type {Arrow[]} */
  const arrows = calls.map((call) => ({...call, from: boxOf(call.from), to: boxOf(call.to), lanes: []}));
  for (const {from, to, count, errors} of arrows) {
    to.callers.push(from);
    to.calls += count;
    to.errors += errors;
  }
  return {boxes: [...boxes.values()], arrows};
}

/** A box counts as the first while its callers are placed, which ends a cycle. @param {Place} box @returns {number} */
function columnOf(box) {
  if (box.column < 0) {
    box.column = 0;
    box.column = Math.max(-1, ...box.callers.map(columnOf)) + 1;
  }
  return box.column;
}

/** @param {Arrow} arrow @param {number[]} columns */
function addLanes({from, to, lanes}, columns) {
  for (const column of columns.filter((column) => from.column < column && column < to.column))
    lanes.push({column, x: 0, y: 0, height: 0, callers: [lanes.at(-1) ?? from]});
  to.callers = to.callers.map((caller) => (caller === from ? (lanes.at(-1) ?? from) : caller));
}

/** @param {Place} place */
const middleOf = ({y, height}) => y + height / 2;

/**
 * Puts each box near the height of its callers, so that few arrows cross.
 * @param {Box[]} boxes @param {Arrow[]} arrows
 */
function place(boxes, arrows) {
  const numbers = [...new Set(boxes.map(columnOf))].sort((a, b) => a - b);
  for (const one of arrows) addLanes(one, numbers);
  const places = [...boxes, ...arrows.flatMap((one) => one.lanes)];
  const columns = numbers.map((number) => places.filter((one) => one.column === number));
  const heights = columns.map((column) => column.reduce((sum, one) => sum + one.height + DOWN, -DOWN));
  const tallest = Math.max(...heights);
  /** @param {Place} place */
  const pull = ({callers}) => callers.reduce((sum, one) => sum + middleOf(one) / callers.length, 0);
  columns.forEach((column, across) => {
    let y = 2 + (tallest - heights[across]) / 2;
    for (const one of column.sort((a, b) => pull(a) - pull(b))) {
      Object.assign(one, {x: 2 + across * (WIDTH + ACROSS), y});
      y += one.height + DOWN;
    }
  });
  return {width: 4 + columns.length * (WIDTH + ACROSS) - ACROSS, height: 4 + tallest};
}

/** @param {Arrow} call @param {number} busiest */
function arrow({from, to, count: calls, errors, lanes}, busiest) {
  const stops = [from, ...lanes, to];
  const curves = stops.slice(1).map((next, i) => {
    const [x1, y1, x2, y2] = [stops[i].x + WIDTH, middleOf(stops[i]), next.x - 8, middleOf(next)];
    return `H${x1}C${x1 + ACROSS / 2},${y1} ${x2 - ACROSS / 2},${y2} ${x2},${y2}`;
  });
  const d = `M${from.x + WIDTH},${middleOf(from)}${curves.join("")}`;
  const [caller, callee] = [from.name, to.name].map(serviceName);
  const words = `${caller} to ${callee}: ${plural(calls, "call")}, ${count(errors)} failed`;
  return shape(
    "g",
    {class: isAiling(errors / calls) ? "failed" : "unknown", role: "img", "aria-label": words},
    shape("title", {}, words),
    shape("path", {class: "arrow", d, "stroke-width": 1 + 2.5 * Math.sqrt(calls / busiest)}),
    shape("path", {d: `M${to.x},${middleOf(to)}l-9,-5v10z`}),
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
  const fitted = title.length > LONGEST_NAME ? `${title.slice(0, LONGEST_NAME - 1)}…` : title;
  const squeeze = title.length > ROOMY_NAME ? {textLength: WIDTH - 14, lengthAdjust: "spacingAndGlyphs"} : undefined;
  return shape(
    isService ? "a" : "g",
    {...attributes, ...address},
    shape("title", {}, title),
    shape("rect", {x, y, width: WIDTH, height: HEIGHT, rx: isService ? 6 : HEIGHT / 2}),
    shape("text", {class: "name", x: x + WIDTH / 2, y: y + 18, ...squeeze}, fitted),
    shape("text", {x: x + WIDTH / 2, y: y + 33}, below.filter(Boolean).join(" · ") || "caller"),
  );
}

/** @param {import("./api.js").Calls} answer the busiest first */
export function callMap({calls, total, share}) {
  if (total === 0) return [nothing("calls between services", "They show once services pass their trace context on.")];
  const {boxes, arrows} = boxesOf(calls.slice(0, MOST_CALLS));
  const svg = shape("svg", place(boxes, arrows));
  svg.append(...arrows.map((one) => arrow(one, calls[0].count)), ...boxes.map(node));
  return [
    make("div", {className: "map", tabIndex: 0, role: "group", ariaLabel: "Map of the calls"}, svg),
    share < 1 && remark(`The counts are scaled up from ${percent(share)} of the traces. A shorter range counts all.`),
    total > MOST_CALLS && remark(`These are the ${MOST_CALLS} busiest of ${count(total)} kinds of call.`),
  ];
}
