// The view of metrics: a metric and a grouping, or any PromQL, as a chart.
import {at, go, here, link, setting} from "./address.js";
import {askPrometheus, hasPassword, hasSecret, urlOf} from "./api.js";
import {make} from "./dom.js";
import {card, nothing, panel, recipes, remark, table} from "./panel.js";
import {lines, swatch} from "./plots.js";
import {amount, range} from "./time.js";
import {count} from "./words.js";

/** @typedef {{name: string, series: string, type: string, help: string}} Metric */

const MOST_SERIES = 16,
  MOST_LISTED = 200,
  COLOURS = 8;
const STEPS = [1, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 10_800, 21_600, 86_400];

/** Its steps are round, so that the server can reuse them at a refresh. All is in seconds. */
function period() {
  const {from, to} = range(),
    least = (to - from) / 1000 / 240;
  const step = STEPS.find((length) => length >= least) ?? Math.ceil(least / 86_400) * 86_400;
  return {start: Math.ceil(from / 1000 / step) * step, end: Math.ceil(to / 1000), step};
}

/** @param {AbortSignal} signal @returns {Promise<Metric[]>} */
async function listMetrics(signal) {
  const [described, listed] = await Promise.all(
    ["metadata", "label/__name__/values"].map((route) => askPrometheus(route, period(), signal)),
  );
  const names = new Set(listed.data);
  return Object.entries(described.data)
    .filter(([name]) => name !== "target_info")
    .map(([name, [{type, help}]]) => {
      const series = [`${name}_bucket`, name, `${name}_total`].find((one) => names.has(one)) ?? name;
      return {name, series, type, help};
    });
}

/** A window has four points of a sender that exports once a minute. @param {Metric} metric @param {string} label */
function expressionFor({series, type}, label) {
  const rate = `rate(${series}[${Math.max(Math.ceil(period().step / 60) + 1, 4)}m])`;
  const by = (/** @type {string[]} */ ...labels) =>
    labels.some(Boolean) ? ` by (${labels.filter(Boolean).join(", ")}) ` : "";
  if (type === "histogram")
    return `histogram_quantile(0.95, sum${by(series.endsWith("_bucket") ? "le" : "", label)}(${rate}))`;
  if (type === "summary") return `max${by("quantile", label)}(${series})`;
  return type === "gauge" ? `avg${by(label)}(${series})` : `sum${by(label)}(${rate})`;
}

/** @param {AbortSignal} signal */
export function metricsView(signal) {
  const metrics = listMetrics(signal),
    typed = setting("promql");
  const chosen = async () => (await metrics).find(({name}) => name === setting("metric"));
  const editor = make("textarea", {
    id: "search",
    rows: 2,
    value: typed,
    ariaLabel: "PromQL",
    spellcheck: false,
    placeholder: "Or write PromQL, such as sum(rate(requests_total[5m]))",
  });
  const form = make("form", {className: "row tight"}, editor, make("button", {className: "primary"}, "Run"));
  form.onsubmit = (event) => {
    event.preventDefault();
    go(at("metrics", {promql: editor.value.trim()}));
  };
  editor.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey) return;
    event.preventDefault();
    form.requestSubmit();
  };
  const result = panel(signal, async () => {
    const metric = typed ? undefined : await chosen();
    if (!typed && !metric) return metricList(await metrics);
    editor.value = metric ? expressionFor(metric, setting("by")) : typed;
    return chart(editor.value, signal);
  });
  return [
    panel(signal, async () => [await picker(await metrics, await chosen(), signal)]),
    form,
    card(typed ? "Result" : setting("metric") || "Metrics", result),
  ];
}

/** @param {Metric[]} metrics @param {Metric | undefined} chosen @param {AbortSignal} signal */
async function picker(metrics, chosen, signal) {
  /** @type {string[]} */
  const labels = chosen ? (await askPrometheus("labels", {...period(), "match[]": chosen.series}, signal)).data : [];
  const name = make("input", {id: "metric", value: setting("metric"), autocomplete: "off", placeholder: "Type a name"});
  name.setAttribute("list", "metrics");
  name.onchange = () => go(at("metrics", {metric: name.value.trim()}));
  const options = labels
    .filter((label) => !["__name__", "le", "quantile"].includes(label))
    .map((l) => new Option(l, l));
  const grouping = make("select", {id: "by", disabled: !chosen}, new Option("Nothing", ""), ...options);
  grouping.value = labels.includes(setting("by")) ? setting("by") : "";
  grouping.onchange = () => go(here({by: grouping.value}));
  return make(
    "div",
    {className: "row tight"},
    make("label", {className: "field grow"}, "Metric", name),
    make("label", {className: "field"}, "Group by", grouping),
    make("datalist", {id: "metrics"}, ...metrics.map((metric) => new Option(metric.name))),
  );
}

/** Lists those whose names have what was typed. @param {Metric[]} all */
function metricList(all) {
  const part = setting("metric").toLowerCase().replaceAll(".", "_");
  const metrics = all.filter(({name}) => name.toLowerCase().includes(part));
  if (metrics.length === 0)
    return [nothing(part ? "metrics of such a name" : "metrics", part && link(at("metrics"), "List all."))];
  const rows = metrics
    .slice(0, MOST_LISTED)
    .map(({name, type, help}) => [link(at("metrics", {metric: name}), name), type, help]);
  const more = `These are ${MOST_LISTED} of ${count(metrics.length)}. Type a part of a name to find the others.`;
  return [table(["Metric", "Type", "Description~"], rows), metrics.length > MOST_LISTED && remark(more)];
}

/** @param {string} query @param {AbortSignal} signal */
async function chart(query, signal) {
  const {start, end, step} = period(),
    asked = {query, start, end: Math.max(start, end), step};
  /** @type {{data: {result: import("./api.js").Series[]}, warnings?: string[]}} */
  const {
    data: {result},
    warnings = [],
  } = await askPrometheus("query_range", asked, signal);
  const secret = hasPassword() ? ' -u "$USER:$PASSWORD"' : hasSecret() ? ' -H "Authorization: Bearer $TOKEN"' : "";
  const command = recipes({command: `curl${secret} '${urlOf("prometheus/api/v1/query_range", asked)}'`});
  if (result.length === 0) return [nothing("points", "A rate needs two points of a series in its window."), command];
  const steps = {
    first: (start - step / 2) * 1000,
    length: step * 1000,
    count: Math.floor((asked.end - start) / step) + 1,
  };
  const differs = (/** @type {[string, string]} */ [label, value]) =>
    result.length === 1 || result.some((other) => other.metric[label] !== value);
  const highestOf = (/** @type {import("./api.js").Series} */ {values = []}) =>
    values.reduce((most, [, value]) => (Number(value) > most ? Number(value) : most), -Infinity);
  const highest = result.map((series) => ({...series, most: highestOf(series)})).sort((a, b) => b.most - a.most);
  const plotted = highest.slice(0, MOST_SERIES).map(({metric, values: points = [], most}, i) => {
    const values = Array(steps.count).fill(NaN);
    for (const [time, value] of points) values[Math.round((time - start) / step)] = Number(value);
    const name =
      Object.entries(metric)
        .filter(differs)
        .map((pair) => pair.join("="))
        .join(", ") || "all";
    return {name, colour: `colour-${i % COLOURS}`, values, most, last: values.findLast(Number.isFinite)};
  });
  if (plotted.every(({last}) => last === undefined)) {
    return [
      remark("The result has no numbers. Give histograms to histogram_quantile, or choose a busier time."),
      command,
    ];
  }
  const rows = plotted.map(({name, colour, last, most}) => [
    make("span", {}, swatch(colour), name),
    ...[last, most].map((n) => (Number.isFinite(n) ? amount(n) : "-")),
  ]);
  const more = `These are the ${MOST_SERIES} highest of ${count(result.length)} series. Group or filter to see others.`;
  return [
    lines(query, steps, plotted, amount, 300),
    ...warnings.map((text) => make("p", {className: "warning"}, text)),
    table(["Series", "Last#", "Highest#"], rows),
    result.length > MOST_SERIES && remark(more),
    command,
  ];
}
