// The payload test: shows the rows that the collector would make of a request.

/** @import {Preview} from "./api.js" */
import {post} from "./api.js";
import {byId, copyable, element, find} from "./dom.js";
import {readDraft} from "./editor.js";
import {count, describe, plural} from "./words.js";

const payload = find(document, "#payload", HTMLTextAreaElement);

/** @param {string} signal */
function example(signal) {
  const now = `${Date.now()}000000`;
  const resource = {attributes: [{key: "service.name", value: {stringValue: "checkout"}}]};
  if (signal === "metrics") {
    const metrics = [{name: "queue.depth", gauge: {dataPoints: [{timeUnixNano: now, asInt: "7"}]}}];
    return {resourceMetrics: [{resource, scopeMetrics: [{metrics}]}]};
  }
  if (signal === "traces") {
    const ids = {traceId: "ab".repeat(16), spanId: "cd".repeat(8)};
    const spans = [{...ids, name: "pay", startTimeUnixNano: now, endTimeUnixNano: now}];
    return {resourceSpans: [{resource, scopeSpans: [{spans}]}]};
  }
  const body = {stringValue: "card declined"};
  const logRecords = [{timeUnixNano: now, severityNumber: 17, severityText: "ERROR", body}];
  return {resourceLogs: [{resource, scopeLogs: [{logRecords}]}]};
}

/** @param {Preview} preview */
function summary({rows, total, why_no_rows: why}) {
  if (!total) return why;
  const shown = (rows.length < total ? `The first ${count(rows.length)} of ` : "") + plural(total, "row");
  return `${shown}; null columns are left out.`;
}

/** @param {Preview["rows"][number]} result */
function drawRow({table, row}) {
  const cells = Object.entries(row).filter(([, value]) => value !== null);
  const lines = cells.map(([name, value]) => `${name}: ${typeof value === "string" ? value : JSON.stringify(value)}`);
  return [element("h3", table), element("pre", lines.join("\n"))];
}

/** @param {Preview} preview */
function show(preview) {
  byId("verdict").replaceChildren(
    element("p", preview.error, "error"),
    element("p", preview.warnings.join("\n"), "warning"),
    element("p", summary(preview), "quiet"),
  );
  const advice = "To use this table, put this in place of the exporter's tables in the config, and restart. " +
    "It has the other tables as they are running, without your drafts of them.";
  if (preview.yaml) byId("yaml").append(element("p", advice), copyable("the tables' YAML", preview.yaml));
  byId("rows").append(...preview.rows.flatMap(drawRow));
}

/** Stands for the test under way, until it ends or the form changes. @type {?object} */
let awaited = null;

/** Nothing stays on show, or comes to be shown, that is of an earlier payload, stream or draft. */
function clear() {
  awaited = null;
  for (const id of ["verdict", "yaml", "rows"]) byId(id).replaceChildren();
}

async function test() {
  if (awaited) return;
  clear();
  const mine = (awaited = {});
  try {
    const stream = find(document, "#stream", HTMLSelectElement).value;
    const preview = await post("preview", {payload: payload.value, stream, table: readDraft()});
    if (awaited === mine) show(preview);
  } catch (error) {
    if (awaited === mine) byId("verdict").replaceChildren(element("p", describe(error), "error"));
  }
  if (awaited === mine) awaited = null;
}

byId("example").addEventListener("click", () => {
  payload.value = JSON.stringify(example(find(document, "#signal", HTMLSelectElement).value));
  clear();
});
byId("test").addEventListener("input", (event) => {
  if (event.target !== byId("signal")) clear(); // That menu only chooses the next example.
});
byId("test").addEventListener("submit", (event) => {
  event.preventDefault();
  test();
});
