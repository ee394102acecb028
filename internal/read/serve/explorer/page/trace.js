// The view of one trace: its waterfall, beside the details of the span or the log that is picked.
import {at, link, remember, setting} from "./address.js";
import {ask} from "./api.js";
import {make} from "./dom.js";
import {attributeList, logDetails} from "./log_list.js";
import {card, panel, recipes, remark, serviceName} from "./panel.js";
import {dateAndTime, duration, exactTime, written} from "./time.js";
import {waterfall} from "./waterfall.js";
import {count, describe, plural} from "./words.js";

/** @typedef {import("./api.js").Span} Span @typedef {import("./api.js").Trace} Trace */

/** A trace's logs are looked for so long before and after it. */
const MARGIN = 60_000,
  MOST_LOGS = 1000;

/** A key that is held down passes many rows. Only one that stays picked so long is asked for, and remembered. */
const SETTLES_AFTER = 80;

/** @param {AbortSignal} signal */
export const traceView = (signal) => [
  panel(signal, async () => {
    /** @type {Trace} */
    const trace = await ask(`trace/${encodeURIComponent(setting("trace"))}`, {}, signal);
    const start = trace.spans.reduce((first, span) => Math.min(first, span.start), Infinity);
    const end = trace.spans.reduce((last, span) => Math.max(last, span.start + span.duration), start);
    const search = {...written({from: start - MARGIN, to: end + MARGIN}), q: `trace:${trace.id}`};
    /** @type {{logs: import("./api.js").Log[], hasMore?: boolean, fault?: string}} */
    const {logs, hasMore, fault} = await ask("logs", {...search, limit: MOST_LOGS}, signal).catch((error) => ({
      logs: [],
      fault: describe(error),
    }));

    const details = make("section", {className: "card details", ariaLabel: "Details"});
    const toLogs = at("logs", {...search, limit: logs.length > 100 ? String(MOST_LOGS) : ""});
    let settling = 0;
    const chart = waterfall(trace.spans, logs.toReversed(), {from: start, to: end}, ({span, log}) => {
      clearTimeout(settling);
      settling = setTimeout(() => signal.aborted || remember({span: span?.id, open: log?.id}), SETTLES_AFTER);
      if (span) details.replaceChildren(...spanDetails(trace, span, logs, toLogs, signal));
      if (log)
        details.replaceChildren(
          make("h2", {}, `Log at ${exactTime(log.time)}`),
          logDetails(log, signal, (q) => at("logs", {q})),
        );
    });
    chart.pickFirst(setting("span"), setting("open"));

    const [root] = trace.spans,
      failed = trace.spans.filter((span) => span.hasFailed).length;
    return [
      make(
        "div",
        {className: "row heading"},
        make("h2", {}, `${serviceName(root.service)}: ${root.name}`),
        make(
          "span",
          {className: "quiet"},
          `${dateAndTime(start)} · ${duration(end - start)} · ${plural(trace.total, "span")}`,
        ),
        logs.length > 0 && link(toLogs, `${plural(logs.length, "log")}${hasMore ? " or more" : ""}`),
        failed > 0 &&
          make("button", {type: "button", onclick: chart.pickNextFailure}, `Next failure (${count(failed)})`),
      ),
      trace.total > trace.spans.length &&
        make(
          "p",
          {className: "warning"},
          `Only the first ${count(trace.spans.length)} spans are shown. The command below prints all.`,
        ),
      fault && make("p", {className: "warning"}, `Its logs cannot be shown: ${fault}`),
      make("div", {className: "beside wide"}, card("Waterfall", chart.element, recipes(trace)), details),
    ];
  }),
];

/**
 * @param {Trace} trace @param {Span} span @param {import("./api.js").Log[]} logs @param {string} toLogs
 * @param {AbortSignal} signal
 */
function spanDetails(trace, span, logs, toLogs, signal) {
  const toTraces = (/** @type {string} */ q) => at("traces", {q});
  const own = logs.filter((log) => log.spanId === span.id);
  /** @type {HTMLElement} */
  const rest = panel(signal, async () => {
    await new Promise((resume) => setTimeout(resume, SETTLES_AFTER));
    if (!rest.isConnected) return [];
    /** @type {import("./api.js").SpanDetails} */
    const {attributes, events, message} = await ask(`trace/${trace.id}/span/${span.id || "none"}`, {}, signal);
    return [
      span.hasFailed && make("p", {className: "error"}, message || "It has failed, with no message."),
      ...events.flatMap((event) => [
        make(
          "h3",
          {},
          event.name,
          make("span", {className: "quiet"}, ` after ${duration(Math.max(event.time - span.start, 0))}`),
        ),
        attributeList(event.attributes.toReversed(), null),
      ]),
      make("h3", {}, "Attributes"),
      attributeList(attributes, toTraces),
    ];
  });
  return [
    make("h2", {}, span.name),
    remark(
      `${serviceName(span.service)} · ${duration(span.duration)} · ${exactTime(span.start)}`,
      own.length > 0 && " · ",
      own.length > 0 && link(`${toLogs}&open=${own[0].id}`, `Its ${plural(own.length, "log")}`),
    ),
    rest,
  ];
}
