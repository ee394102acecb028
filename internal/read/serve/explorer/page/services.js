// The view of services: the alerts that fire, the rate, errors and latency of each service, and their calls.
import {at, link, setting} from "./address.js";
import {ask, askPrometheus} from "./api.js";
import {make} from "./dom.js";
import {callMap} from "./map.js";
import {card, isAiling, nothing, panel, recipes, remark, serviceName, table} from "./panel.js";
import {legend, lines, sparkline} from "./plots.js";
import {term} from "./search.js";
import {amount, dateAndTime, duration, percent, range, written} from "./time.js";
import {count} from "./words.js";

/** @typedef {import("./api.js").Rates} Rates @typedef {import("./api.js").Traffic} Traffic */

/** @param {AbortSignal} signal */
export function servicesView(signal) {
  const period = written(range()),
    q = setting("q");
  if (q)
    return [panel(signal, async () => oneService(q, await ask("services", {...period, q, operations: 1}, signal)))];
  return [
    panel(signal, async () => alertList((await askPrometheus("alerts", {}, signal)).data.alerts)),
    card(
      "Services",
      panel(signal, async () => allServices(await ask("services", period, signal))),
    ),
    card(
      "Calls",
      panel(signal, async () => callMap(await ask("services/calls", period, signal))),
    ),
  ];
}

/** @param {import("./api.js").Alert[]} alerts */
function alertList(alerts) {
  const firing = alerts.filter((alert) => alert.state === "firing"),
    most = 20;
  if (firing.length === 0) return [remark("No alert is firing.")];
  const items = firing.slice(0, most).map(({labels: {alertname, ...labels}, annotations, activeAt}) => {
    const service = labels.service_name ?? labels.job?.split("/").at(-1);
    return make(
      "li",
      {className: "error"},
      make("strong", {}, alertname),
      ` ${annotations.summary ?? annotations.description ?? ""} `,
      service && link(at("services", {q: term("service", ":", service)}), `Look at ${service}`),
      remark(
        `Since ${dateAndTime(Date.parse(activeAt))} · `,
        Object.entries(labels)
          .map((l) => l.join("="))
          .join(" "),
      ),
    );
  });
  const more = firing.length > most && remark(`${count(firing.length - most)} more are firing. Alertmanager has all.`);
  return [card("Firing alerts", make("ul", {}, ...items), more)];
}

/** @param {Traffic} t */
const errorShare = (t) => t.errors / t.spans;

/** @param {"p50" | "p95" | "p99"} key */
const latency = (key) => (/** @type {Traffic} */ t) => (t.spans ? t[key] : NaN);

const TITLES = ["Per second#", "~", "Errors#", "~", "Median#~", "p95#", "~", "p99#~"];

/** @param {Rates} rates @param {string} q picks its spans */
function figures({total, bySteps}, q) {
  const failures = link(at("traces", {q: `${q} status:error`}), percent(errorShare(total)));
  failures.className = isAiling(errorShare(total)) ? "bad" : "";
  return [
    amount(total.perSecond),
    sparkline(
      bySteps.map((t) => t.perSecond),
      "colour-0",
    ),
    total.errors ? failures : "0%",
    sparkline(bySteps.map(errorShare), failures.className ? "failed" : "unknown"),
    duration(total.p50),
    duration(total.p95),
    sparkline(bySteps.map(latency("p95")), "colour-2"),
    duration(total.p99),
  ];
}

/** @param {import("./api.js").Services} answer */
function allServices(answer) {
  const {services, total} = answer;
  if (total === 0)
    return [nothing("spans", "Services show here once they send traces. ", link(at("logs"), "See the logs."))];
  const rows = services.map((service) => {
    const q = term("service", ":", service.name);
    return [link(at("services", {q}), serviceName(service.name)), ...figures(service, q)];
  });
  const more = `These ${services.length} of ${count(total)} have the most errors or spans. The command gives all.`;
  return [table(["Service", ...TITLES], rows), total > services.length && remark(more), recipes(answer)];
}

/** @param {string} q @param {import("./api.js").Services} answer */
function oneService(q, answer) {
  const {
    services: [service],
    steps,
  } = answer;
  if (!service) return [card("Service", nothing("spans of this service", link(at("logs", {q}), "See its logs.")))];
  const {name, bySteps, operations = [], operationCount = 0} = service;
  /** @param {string} name @param {string} colour @param {(t: Traffic) => number} valueOf */
  const plotted = (name, colour, valueOf) => ({name, colour, values: bySteps.map(valueOf)});
  /** @param {string} title @param {import("./plots.js").Plotted[]} series @param {(n: number) => string} write */
  const chart = (title, series, write) =>
    card(title, lines(title, steps, series, write), series.length > 1 && legend(series.map((s) => [s.colour, s.name])));
  const latencies = [
    plotted("p50", "colour-0", latency("p50")),
    plotted("p95", "colour-2", latency("p95")),
    plotted("p99", "colour-1", latency("p99")),
  ];
  const rows = operations.map((operation) => {
    const own = `${q} ${term("name", ":", operation.name)}`;
    return [link(at("traces", {q: own}), operation.name), ...figures(operation, own)];
  });
  const more = `These are the ${operations.length} busiest of ${count(operationCount)}. The command gives all.`;
  return [
    make(
      "div",
      {className: "row heading"},
      make("h2", {}, serviceName(name)),
      link(at("traces", {q: `${q} status:error`}), "Its failures"),
      link(at("traces", {q}), "Its traces"),
      link(at("logs", {q}), "Its logs"),
    ),
    make(
      "div",
      {className: "charts"},
      chart("Requests a second", [plotted("Requests", "colour-0", (t) => t.perSecond)], amount),
      chart("Errors", [plotted("Failed", "failed", errorShare)], percent),
      chart("Latency", latencies, duration),
    ),
    card(
      "Operations",
      table(["Operation", ...TITLES], rows),
      operationCount > rows.length && remark(more),
      recipes(answer),
    ),
  ];
}
