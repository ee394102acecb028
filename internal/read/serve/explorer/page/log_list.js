// A list of logs, each of which opens to its attributes and to the logs around it.
import {at, link, remember, setting} from "./address.js";
import {ask} from "./api.js";
import {make, present} from "./dom.js";
import {panel, remark, serviceName} from "./panel.js";
import {having, narrowed} from "./search.js";
import {exactTime} from "./time.js";

/** @typedef {import("./api.js").Log} Log */

const LEVELS = ["TRACE", "DEBUG", "INFO", "WARN", "ERROR", "FATAL"];
const COLOURS = ["trace", "debug", "info", "warn", "failed", "fatal"];

/** So many logs are shown at most on each side of one. */
const MOST_AROUND = 100;

/** @param {string} level */
export const levelColour = (level) => COLOURS[LEVELS.indexOf(level)] ?? "unknown";

/** @param {Log} log */
export const colourOf = (log) => levelColour(LEVELS[Math.floor((log.severity - 1) / 4)] ?? "");

/** @param {Log} log */
const cellsOf = (log) => [
  make("time", {}, exactTime(log.time)),
  make("span", {className: `level ${colourOf(log)}`}, log.level || "-"),
  make("span", {className: "service", title: log.service}, serviceName(log.service)),
  make("span", {className: "body"}, log.body.slice(0, 500)),
];

/**
 * Shows the record's own first, which come last.
 * @param {import("./api.js").Attributes} attributes
 * @param {((term: string) => string) | null} addressOf leads to a search for a value, if it can be searched for
 */
export function attributeList(attributes, addressOf) {
  /** @param {string} key @param {string} value */
  function shown(key, value) {
    if (value.length > 256 || value.includes("\n")) return make("pre", {}, value);
    if (!addressOf) return value;
    return Object.assign(link(addressOf(having(key, value)), value || '""'), {title: "Search for this value"});
  }
  const pairs = attributes.map(([key, value]) =>
    make("div", {}, make("dt", {}, key), make("dd", {}, shown(key, value))),
  );
  return make("dl", {className: "pairs"}, ...pairs.reverse());
}

/** @param {Log} log @param {AbortSignal} signal */
function context(log, signal) {
  let limit = 4;
  const onclick = () => {
    limit = Math.min(limit * 5, MOST_AROUND);
    list.reload();
  };
  const list = panel(signal, async () => {
    /** @type {{logs: Log[]}} */
    const {logs} = await ask("logs/context", {id: log.id, service: log.service, limit}, signal);
    const hasMore = limit < MOST_AROUND && logs.length > limit;
    return [
      ...logs.map((one) => make("div", {className: `log ${one.isMatch ? "match" : ""}`}, ...cellsOf(one))),
      logs.length === 1 && remark("Its resource has no other log within a day."),
      hasMore && make("button", {id: `around-${log.id}`, type: "button", onclick}, "Show more around it"),
    ];
  });
  return list;
}

/** @param {Log} log @param {AbortSignal} signal @param {(term: string) => string} addressOf */
export function logDetails(log, signal, addressOf) {
  const toTrace = log.traceId && !setting("trace") && at("traces", {trace: log.traceId, span: log.spanId});
  return make(
    "div",
    {className: "opened"},
    ...present([
      make("pre", {}, log.body),
      log.isCut && remark("A long text is cut here. The command under the list prints all of it."),
      toTrace && make("p", {}, link(toTrace, "Open its trace")),
      attributeList(log.attributes, addressOf),
      make("h3", {}, "Around it, from the same resource"),
      context(log, signal),
    ]),
  );
}

/** @param {Log[]} logs @param {AbortSignal} signal */
export function logList(logs, signal) {
  const wanted = logs.find((log) => log.id === setting("open"));
  return make(
    "div",
    {},
    ...logs.map((log) => {
      const row = make("details", {className: "entry"}, make("summary", {className: "log"}, ...cellsOf(log)));
      row.ontoggle = () => {
        if (signal.aborted) return;
        if (row.open && row.children.length === 1) row.append(logDetails(log, signal, narrowed));
        if (row.open || setting("open") === log.id) remember({open: row.open ? log.id : ""});
        if (row.open && log === wanted) row.scrollIntoView({block: "nearest"});
      };
      row.open = log === wanted;
      return row;
    }),
  );
}
