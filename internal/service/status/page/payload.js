// The payload test: shows the rows that a payload would give.

/** @import {Preview} from "./api.js" */
import {post} from "./api.js";
import {byId, copyable, element, find, oneAtATime} from "./dom.js";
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
function summary({rows, total, why_no_rows: why, error}) {
  if (!total) return why;
  const shown = (rows.length < total ? `The first ${count(rows.length)} of ` : "") + plural(total, "row");
  return `${shown}${error ? " from before that line" : ""}; null columns are left out.`;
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
    element("p", preview.error && `The payload cannot be read at ${preview.error}`, "error"),
    element("p", preview.warnings.join("\n"), "warning"),
    element("p", summary(preview), "quiet"),
  );
  const advice = "To use this table, put this in place of the exporter's tables in the config, and restart.";
  if (preview.yaml) byId("yaml").append(element("p", advice), copyable("the tables' YAML", preview.yaml));
  byId("rows").append(...preview.rows.flatMap(drawRow));
}

async function test() {
  for (const id of ["verdict", "yaml", "rows"]) byId(id).replaceChildren();
  try {
    const stream = find(document, "#stream", HTMLSelectElement).value;
    show(await post("preview", {payload: payload.value, stream, table: readDraft()}));
  } catch (error) {
    byId("verdict").replaceChildren(element("p", describe(error), "error"));
  }
}

byId("example").addEventListener("click", () => {
  payload.value = JSON.stringify(example(find(document, "#signal", HTMLSelectElement).value));
});
byId("test").addEventListener("submit", (event) => {
  event.preventDefault();
  oneAtATime(byId("show-rows"), test);
});
