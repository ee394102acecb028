// Draws a trace's spans and logs as a tree. Only the rows in sight are elements, so any number of them stays quick.
import {make} from "./dom.js";
import {colourOf} from "./log_list.js";
import {serviceName} from "./panel.js";
import {duration} from "./time.js";

/**
 * @typedef {import("./api.js").Span} Span @typedef {import("./api.js").Log} Log
 * @typedef {{span?: Span, log?: Log, depth: number, place: number, end: number, isFolded?: boolean}} Row
 *   Its end is the place after its last descendant.
 */

const ROW = 26,
  SPARE_ROWS = 10,
  DEEPEST_INDENT = 12,
  COLOURS = 8;

/** Puts a span's logs among its children by their times, and others last. @param {Span[]} spans @param {Log[]} logs */
function rowsOf(spans, logs) {
  /** @type {Map<string, Log[]>} */
  const waiting = new Map();
  for (const log of logs) waiting.set(log.spanId, [...(waiting.get(log.spanId) ?? []), log]);
  /** @type {Row[]} */
  const rows = [];
  /** @param {{span?: Span, log?: Log, depth: number}} item */
  const add = (item) => rows.push({...item, place: rows.length, end: rows.length + 1});
  /** @param {Span | undefined} span @param {number} until */
  const addLogs = (span, until) => {
    const own = (span && waiting.get(span.id)) ?? [];
    while (span && own[0]?.time < until) add({log: own.shift(), depth: span.depth + 1});
  };
  /** @type {Span[]} */
  const open = [];
  for (const span of spans) {
    while (open.length > span.depth) addLogs(open.pop(), Infinity);
    addLogs(open.at(-1), span.start);
    add({span, depth: span.depth});
    open.push(span);
  }
  while (open.length > 0) addLogs(open.pop(), Infinity);
  for (const log of [...waiting.values()].flat()) add({log, depth: 0});
  for (const row of rows.toReversed()) {
    while (rows[row.end]?.depth > row.depth) row.end = rows[row.end].end;
  }
  return rows;
}

/** @param {string} style @param {number} left @param {number} [width] both as shares of the trace's time */
function mark(style, left, width) {
  const made = make("span", {className: style});
  made.style.left = `${100 * Math.min(Math.max(left, 0), 1)}%`;
  if (width !== undefined) made.style.width = `${100 * width}%`;
  return made;
}

/**
 * @param {Span[]} spans each after its parent @param {Log[]} logs @param {import("./time.js").Range} during
 * @param {(row: Row) => void} show is told of each row that is picked
 */
export function waterfall(spans, logs, {from, to}, show) {
  const rows = rowsOf(spans, logs),
    length = to - from || 1,
    shareOf = (/** @type {number} */ time) => (time - from) / length;
  const colours = new Map(
    [...new Set(spans.map((span) => span.service))].map((name, i) => [name, `colour-${i % COLOURS}`]),
  );
  const sheet = make("div", {className: "sheet"});
  const tree = make("div", {className: "tree", role: "tree", tabIndex: 0, ariaLabel: "Spans and logs"}, sheet);
  let unfolded = rows,
    picked = rows[0];

  /** @param {Span} span */
  function spanCells(span) {
    const colour = colours.get(span.service);
    const events = span.events.map(({time, name}) =>
      Object.assign(mark(`event ${name === "exception" ? "failed" : "unknown"}`, shareOf(time)), {title: name}),
    );
    return {
      label: [
        make("span", {className: `swatch ${colour}`}),
        span.hasFailed && make("span", {className: "bad"}, "✗ "),
        `${span.name} `,
        make("span", {className: "quiet"}, serviceName(span.service)),
      ],
      marks: [
        mark(`span ${span.hasFailed ? "failed" : colour}`, shareOf(span.start), span.duration / length),
        ...events,
      ],
      took: duration(span.duration),
    };
  }

  /** @param {Log} log */
  const logCells = (log) => ({
    label: [make("span", {className: `level ${colourOf(log)}`}, log.level || "LOG"), ` ${log.body.slice(0, 200)}`],
    marks: [mark(`event round ${colourOf(log)}`, shareOf(log.time))],
    took: "",
  });

  /** @param {Row} row @param {number} index */
  function elementOf(row, index) {
    const {label, marks, took} = row.span ? spanCells(row.span) : logCells(/** @type {Log} */ (row.log));
    const isParent = row.end > row.place + 1;
    const toggle = make(
      "span",
      {className: "fold", ariaHidden: "true", onclick: () => fold(row, !row.isFolded)},
      isParent && (row.isFolded ? "▸" : "▾"),
    );
    const name = make("span", {className: "label"}, toggle, ...label);
    name.style.paddingLeft = `${Math.min(row.depth, DEEPEST_INDENT) * 0.7}rem`;
    const made = make(
      "div",
      {
        id: `row-${row.place}`,
        className: "step",
        role: "treeitem",
        ariaLevel: String(row.depth + 1),
        ariaSelected: String(row === picked),
        ariaExpanded: isParent ? String(!row.isFolded) : null,
        onclick: () => pick(row),
      },
      name,
      make("span", {className: "track"}, ...marks),
      make("span", {className: "number quiet"}, took),
    );
    made.style.top = `${index * ROW}px`;
    return made;
  }

  function draw() {
    const first = Math.max(Math.floor(tree.scrollTop / ROW) - SPARE_ROWS, 0);
    const inSight = unfolded.slice(first, first + Math.ceil(innerHeight / ROW) + 2 * SPARE_ROWS);
    sheet.style.height = `${unfolded.length * ROW}px`;
    sheet.replaceChildren(...inSight.map((row, i) => elementOf(row, first + i)));
    tree.setAttribute("aria-activedescendant", `row-${picked.place}`);
  }

  /** @param {Row} row @param {boolean} isFolded */
  function fold(row, isFolded) {
    row.isFolded = isFolded;
    unfolded = [];
    for (let at = 0; at < rows.length; at = rows[at].isFolded ? rows[at].end : at + 1) unfolded.push(rows[at]);
    draw();
  }

  /** @param {Row} row */
  const ancestorsOf = (row) => rows.filter((other) => other.place < row.place && row.place < other.end);

  function reveal() {
    const top = unfolded.indexOf(picked) * ROW;
    if (top < tree.scrollTop || top + ROW > tree.scrollTop + tree.clientHeight)
      tree.scrollTop = top - tree.clientHeight / 2;
    draw();
  }

  /** @param {Row | undefined} row */
  function pick(row) {
    if (!row) return;
    for (const ancestor of ancestorsOf(row)) if (ancestor.isFolded) fold(ancestor, false);
    picked = row;
    reveal();
    show(row);
  }

  tree.onscroll = draw;
  new ResizeObserver(reveal).observe(tree);
  tree.onkeydown = (event) => {
    const at = unfolded.indexOf(picked),
      page = Math.floor(tree.clientHeight / ROW),
      last = unfolded.length - 1;
    const next = {ArrowUp: at - 1, ArrowDown: at + 1, PageUp: at - page, PageDown: at + page, Home: 0, End: last}[
      event.key
    ];
    const canFold = picked.end > picked.place + 1 && !picked.isFolded;
    if (event.altKey) return;
    if (next !== undefined) pick(unfolded[Math.min(Math.max(next, 0), last)]);
    else if (event.key === "ArrowLeft" && !canFold) pick(ancestorsOf(picked).at(-1));
    else if (event.key === "ArrowLeft" || event.key === "ArrowRight") fold(picked, event.key === "ArrowLeft");
    else return;
    event.preventDefault();
  };

  const failures = rows.filter((row) => row.span?.hasFailed);
  const scale = [0, 0.5, 1].map((share) => make("span", {}, duration(share * (to - from))));
  return {
    element: make(
      "div",
      {className: "waterfall"},
      make("div", {className: "step scale quiet", ariaHidden: "true"}, make("span", {}), make("span", {}, ...scale)),
      tree,
    ),
    /** Picks what an address names, or else the deepest failure. @param {string} span @param {string} log */
    pickFirst: (span, log) =>
      pick(
        rows.find((row) => (row.span ? span && row.span.id === span : row.log?.id === log)) ??
          failures.reduce((deepest, row) => (row.depth > deepest.depth ? row : deepest), failures[0] ?? rows[0]),
      ),
    pickNextFailure: () => pick(failures.find((row) => row.place > picked.place) ?? failures[0]),
  };
}
