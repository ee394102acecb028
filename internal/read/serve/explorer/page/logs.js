// The view of logs: a search, its histogram and fields, and the logs or their patterns.
import {go, here, link, setting} from "./address.js";
import {ask} from "./api.js";
import {make} from "./dom.js";
import {levelColour, logList} from "./log_list.js";
import {bar, card, cutOff, listLimit, nothing, panel, recipes, remark, table} from "./panel.js";
import {bars, legend, sparkline} from "./plots.js";
import {having, narrowed, searchBox, term} from "./search.js";
import {amount, percent, range, written} from "./time.js";
import {count, plural} from "./words.js";

/** @type {[string, string][]} */
const HELP = [
  ["timeout", "a whole word or id, in the body or in an attribute; this is the quickest"],
  ['"card declined"', "words that follow each other"],
  ["*time*", "any part of a text"],
  ["service:cart level:warn", "the logs of a service, at this level or a higher one"],
  ["user.id=42 status>=500", "an attribute; it also takes !=, <, <= and >"],
  ["trace:ID", "the logs of a trace"],
];

const USUAL_LIMIT = 100,
  FOLLOW_EVERY = 2000;

/** @param {AbortSignal} signal */
export function logsView(signal) {
  const q = setting("q"),
    follows = setting("follow") !== "" && !setting("to"),
    showsPatterns = setting("tab") === "patterns";
  const opened = range();
  /** @param {string} route @param {import("./api.js").Asked} [more] */
  const get = (route, more) => ask(route, {...written(follows ? range() : opened), q, ...more}, signal);
  /** @type {ReturnType<typeof panel>} */
  const results = panel(signal, async () => {
    if (showsPatterns) return patternList(await get("logs/patterns"));
    return logResults(await get("logs", {limit: listLimit(USUAL_LIMIT)}), results.reload, signal);
  });
  const volume = panel(signal, async () => histogram(await get("logs/volume", {steps: 120})));
  if (follows) follow(signal, results, volume);
  const followButton = make(
    "button",
    {
      id: "follow",
      type: "button",
      ariaPressed: String(follows),
      onclick: () =>
        go(here(follows ? {follow: ""} : {follow: "1", open: "", to: "", ...(setting("to") && {from: "15m"})})),
    },
    follows ? "Following" : "Follow",
  );
  /** @param {string} title @param {string} tab */
  const tab = (title, tab) =>
    Object.assign(link(here({tab, open: ""}), title), {
      id: `tab-${title}`,
      ariaCurrent: showsPatterns === (tab === "patterns") ? "page" : null,
    });
  return [
    searchBox("Search the logs", "timeout service:cart level:warn user.id=42", HELP),
    card("Volume", volume),
    make(
      "div",
      {className: "beside"},
      make(
        "section",
        {className: "card", ariaLabel: "Results"},
        make(
          "div",
          {className: "row spread"},
          make("nav", {ariaLabel: "Results"}, tab("Logs", ""), tab("Patterns", "patterns")),
          follows && make("span", {className: "quiet held"}, "Paused while you read"),
          followButton,
        ),
        results,
      ),
      card(
        "Fields",
        panel(signal, async () => fieldList(await get("logs/fields"))),
      ),
    ),
  ];
}

/**
 * Asks again and again, so a log that is committed late takes its place among the others.
 * It holds still while someone reads a log, or is about to pick one with the keyboard.
 * @param {AbortSignal} signal @param {ReturnType<typeof panel>[]} panels
 */
async function follow(signal, ...panels) {
  for (let took = 0; ;) {
    await new Promise((resume) => setTimeout(resume, Math.max(FOLLOW_EVERY, 3 * took)));
    if (signal.aborted) return;
    const began = performance.now();
    const idle = panels.filter((one) => !one.querySelector("details[open], :focus-visible, .chart:hover"));
    if (!document.hidden) await Promise.all(idle.map((one) => one.reload()));
    took = performance.now() - began;
  }
}

/** @param {import("./api.js").Volume} answer */
function histogram({steps, levels}) {
  if (levels.length === 0) return [remark("There are no logs to count.")];
  const series = levels.map(({level, counts}) => ({
    name: level || "No level",
    colour: levelColour(level),
    values: counts,
  }));
  /** @type {[string, Node | string][]} */
  const keys = levels.map(({level, counts}, i) => {
    const words = `${series[i].name} ${count(counts.reduce((a, b) => a + b))}`;
    return [series[i].colour, level ? link(narrowed(`level:${level.toLowerCase()}`), words) : words];
  });
  return [
    bars("Logs by level", steps, series.toReversed()),
    legend(keys, make("span", {className: "quiet"}, "Drag to zoom in.")),
  ];
}

const noLogs = () =>
  nothing(
    setting("q") ? "such logs" : "logs",
    setting("q") ? "A word must match whole; write *part* for a part of one." : "New ones take up to a minute to show.",
  );

/** @param {import("./api.js").Logs} answer @param {() => void} reload @param {AbortSignal} signal */
function logResults(answer, reload, signal) {
  const {logs, hasMore} = answer;
  if (logs.length === 0) return [noLogs(), recipes(answer)];
  return [logList(logs, signal), hasMore && cutOff(logs.length, "histogram", reload), recipes(answer)];
}

/** @param {import("./api.js").Patterns} answer */
function patternList(answer) {
  const {patterns, total, sample} = answer;
  if (total === 0) return [noLogs()];
  const write = sample.taken < sample.of ? amount : count; // Only an estimate is rounded.
  const rows = patterns.map(({pattern, count: logs, counts, example}) => {
    const parts = pattern
      .split(/(<_>)/)
      .map((part) => (part === "<_>" ? make("span", {className: "varies"}, "*") : part));
    const text = make("code", {title: example}, ...(pattern ? parts : ["(empty)"]));
    return [
      write(logs),
      sparkline(counts, "colour-0"),
      link(narrowed(term("pattern", ":", pattern), {tab: ""}), text),
    ];
  });
  return [
    table(["Logs#", "Over time~", "Pattern"], rows),
    total > patterns.length && remark(`These are the ${patterns.length} most frequent of ${count(total)}.`),
    sample.taken < sample.of &&
      remark(
        `The counts are scaled up from ${count(sample.taken)} of ${count(sample.of)} logs, ` +
          "so a rare pattern may be missing. Narrow the search, or use the command, to count all.",
      ),
    recipes(answer),
  ];
}

/** @param {import("./api.js").Fields} answer */
function fieldList({fields, total, sample}) {
  if (total === 0) return [remark("The attributes of the logs that are found show here.")];
  const tellsApart = (/** @type {import("./api.js").Field} */ f) => f.distinct > 1 && f.distinct <= 12;
  const unfolded = new Set([fields[0], ...fields.filter(tellsApart).slice(0, 3)]);
  const lists = fields.map((field) =>
    make(
      "details",
      {className: "values", open: unfolded.has(field)},
      make("summary", {}, field.key),
      ...field.values.map(({text, share}) =>
        link(
          narrowed(having(field.key, text)),
          make("span", {title: text}, text || '""'),
          make("span", {className: "quiet"}, percent(share)),
          bar(share),
        ),
      ),
      field.distinct > field.values.length && remark(`${plural(field.distinct, "value")} were seen.`),
    ),
  );
  return [
    ...lists,
    total > fields.length && remark(`These are the ${fields.length} most common of ${count(total)}.`),
    sample.taken < sample.of && remark(`From a random sample of ${count(sample.taken)} logs.`),
  ];
}
