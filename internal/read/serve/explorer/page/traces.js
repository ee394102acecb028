// The view of traces: a search, the durations of its spans, what sets the failed or slow ones apart, and the traces.
import {at, link, setting} from "./address.js";
import {ask} from "./api.js";
import {make} from "./dom.js";
import {bar, card, cutOff, listLimit, nothing, panel, recipes, remark, serviceName, table} from "./panel.js";
import {durationMap, legend} from "./plots.js";
import {having, narrowed, searchBox} from "./search.js";
import {duration, exactTime, percent, range, written} from "./time.js";
import {count, plural} from "./words.js";

/** @typedef {import("./api.js").Difference} Difference */

/** @type {[string, string][]} */
const HELP = [
  ['service:cart name:"GET /items"', "the traces with a span of this service and name; one span must meet all terms"],
  ["status:error", "a span that failed"],
  ["duration>500ms duration<2s", "a span that took so long; the slow ones are then compared with the others"],
  ["user.id=42 retries>=3", "an attribute; it also takes !=, <, <= and >"],
  ["A trace id", "that trace, at any time"],
];

const USUAL_LIMIT = 50,
  MOST_DIFFERENCES = 6;

/** @param {string} text */
const toTrace = (text) =>
  /^(trace:)?([\da-f]{16,32}|\d\d-[\da-f-]{52})$/i.test(text) && at("traces", {trace: text.replace(/^trace:/i, "")});

/** @param {AbortSignal} signal */
export function tracesView(signal) {
  const asked = {...written(range()), q: setting("q")};
  /** @type {ReturnType<typeof panel>} */
  const traces = panel(signal, async () =>
    traceList(await ask("traces", {...asked, limit: listLimit(USUAL_LIMIT)}, signal), traces.reload),
  );
  return [
    searchBox("Search the traces", "service:cart status:error duration>500ms, or a trace id", HELP, toTrace),
    make(
      "div",
      {className: "charts two"},
      card(
        "Durations",
        panel(signal, async () => durations(await ask("traces/durations", asked, signal))),
      ),
      card(
        "In common",
        panel(signal, async () => comparison(await ask("traces/compare", {...asked, limit: 100}, signal))),
      ),
    ),
    card("Traces", traces),
  ];
}

/** @param {import("./api.js").Durations} answer */
function durations(answer) {
  if (answer.cells.length === 0) return [remark("There are no spans to plot.")];
  const cells = answer.cells.toSorted((a, b) => b.least - a.least);
  const spans = cells.reduce((sum, c) => sum + c.spans, 0),
    errors = cells.reduce((sum, c) => sum + c.errors, 0);
  let slower = 0;
  const slow = cells.find((c) => (slower += c.spans) >= spans / 20)?.least ?? 0; // Where the slowest twentieth begins.
  const bound = slow < 1000 ? `${Number(slow.toPrecision(2))}ms` : `${Number((slow / 1000).toPrecision(2))}s`;
  const isSelected = /(^| )(status:error|duration>)/.test(setting("q"));
  return [
    durationMap(answer),
    legend(
      [
        ["colour-0", plural(spans, "span")],
        ["failed", errors ? link(narrowed("status:error"), `${count(errors)} failed`) : "none failed"],
      ],
      slow > 0 && !isSelected && link(narrowed(`duration>${bound}`), `Compare those over ${bound}`),
    ),
  ];
}

/**
 * Groups the values that have the same shares. All of a resource's do, and would otherwise crowd out the rest.
 * @param {Difference[]} differences
 */
function alikeGroups(differences) {
  /** @type {Map<string, Difference[]>} */
  const groups = new Map();
  for (const one of differences) {
    const shares = `${one.selected} ${one.other}`,
      group = groups.get(shares) ?? [];
    groups.set(shares, ["service.name", "span.name"].includes(one.attribute) ? [one, ...group] : [...group, one]);
  }
  return [...groups.values()];
}

/** @param {Difference} difference */
const toSpansWith = ({attribute, value}) =>
  link(narrowed(having(attribute, value)), make("code", {}, `${attribute} = ${value}`));

/** @param {import("./api.js").Comparison} answer */
function comparison(answer) {
  const {differences, summary, isOfFailures} = answer;
  const groups = alikeGroups(differences).slice(0, MOST_DIFFERENCES);
  const rows = groups.map(([first, ...alike]) => [
    make(
      "div",
      {},
      toSpansWith(first),
      alike.length > 0 &&
        make(
          "details",
          {className: "alike"},
          make("summary", {className: "quiet"}, `${alike.length} more with the same shares`),
          ...alike.map(toSpansWith),
        ),
    ),
    make("div", {}, percent(first.selected), bar(first.selected, isOfFailures ? "failed" : "colour-1")),
    make("div", {}, percent(first.other), bar(first.other)),
  ]);
  const lead = isOfFailures ? "The spans that failed" : "The spans of this duration";
  return [
    rows.length > 0 && table(["Value", isOfFailures ? "Failed#" : "Selected#", "Others#"], rows),
    remark(`${lead} are selected, and compared with the others that the search finds. ${summary}`),
    recipes(answer),
  ];
}

/** @param {import("./api.js").Traces} answer @param {() => void} reload */
function traceList(answer, reload) {
  const {traces, hasMore} = answer;
  if (traces.length === 0) {
    const advice = setting("q") ? "One span must meet all the terms." : "New ones take up to a minute to show.";
    return [nothing(setting("q") ? "such traces" : "traces", advice), recipes(answer)];
  }
  const longest = Math.max(...traces.map((trace) => trace.duration), Number.MIN_VALUE);
  const rows = traces.map((trace) => [
    make("time", {}, exactTime(trace.start)),
    link(at("traces", {trace: trace.id}), `${serviceName(trace.service)}: ${trace.name}`),
    make("div", {}, duration(trace.duration), bar(trace.duration / longest, trace.errors ? "failed" : "")),
    count(trace.spans),
    make("span", {className: trace.errors ? "bad" : "quiet"}, count(trace.errors)),
  ]);
  return [
    table(["Start~", "Trace", "Duration#", "Spans#~", "Failed#"], rows),
    hasMore && cutOff(traces.length, "durations", reload),
    recipes(answer),
  ];
}
