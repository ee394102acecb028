// Shows how the tables, the journal and the jobs are doing.

/** @import {Status, Table} from "./api.js" */
import {byId, element, fill, find, fromTemplate, setText} from "./dom.js";
import {ago, count, plural, size, span} from "./words.js";

const CHART = {width: 89, height: 20};

/** @type {Record<string, (n: number, subject: string) => string>} */
const PROBLEMS = {
  unsupported_instrument: (n, instrument) => `The schema has no columns for ${plural(n, `${instrument} point`)}.`,
  not_convertible: (n, column) => `${plural(n, "value")} did not fit the column ${column}.`,
  template_failed: (n, column) => `The template of ${column} failed on ${plural(n, "record")}.`,
  condition_failed: (n) => `The filter failed on ${plural(n, "record")}.`,
  wrong_time: (n) => `${plural(n, "record")} had a time before 2000 or over a day ahead, and got another.`,
  expired: (n) => `${plural(n, "record")} arrived already older than the retention.`,
};

/** @param {Element} card @param {number[]} rate @param {number} step */
function drawRate(card, rate, step) {
  const peak = Math.max(...rate, 0);
  const left = CHART.width - rate.length + 1;
  const points = rate.map((value, i) => `${left + i},${CHART.height * (1 - value / (peak || 1))}`);
  const outline = [`${left},${CHART.height}`, ...points, `${CHART.width},${CHART.height}`];
  find(card, "polygon", SVGElement).setAttribute("points", outline.join(" "));
  const label = `Records per second over the last ${span(rate.length * step)}, at most ${count(peak)}`;
  find(card, "svg", SVGElement).setAttribute("aria-label", label);
}

/** @param {Table} table @param {string} now */
function describeCommit(table, now) {
  const last = table.last_commit ? `Last commit ${ago(table.last_commit, now)}` : "No commit since the start";
  return table.version === null ? last : `${last} · version ${table.version} · ${plural(table.files ?? 0, "file")}`;
}

/** @param {Table} table */
function describeProblems({problems_in: problems, refused, dropped}) {
  const lines = problems.map((p) => PROBLEMS[p.kind]?.(p.count, p.in) ?? `${p.in}: ${count(p.count)} × ${p.kind}.`);
  if (refused) lines.push(`${plural(refused, "record")} came in requests that were refused.`);
  if (dropped) lines.push(`${plural(dropped, "record")} for this table had to be dropped.`);
  return lines.join("\n");
}

/** @param {Table} table */
function describeSetAside({set_aside: {records, files, last}}) {
  if (!files) return "";
  const what = `${plural(files, "request")} with ${plural(records, "record")}`;
  return `${what} had to be set aside. The last is kept in ${last}`;
}

/** @param {Table[]} tables @param {Status} status */
function showTables(tables, status) {
  const list = byId("tables");
  while (list.children.length > tables.length) list.lastElementChild?.remove();
  tables.forEach((table, i) => {
    const card = list.children[i] ?? list.appendChild(fromTemplate("table-card"));
    const recent = table.rate.slice(-5);
    fill(card, {
      name: table.name,
      rate: `${count(recent.reduce((sum, value) => sum + value, 0) / (recent.length || 1))} records/s`,
      waiting: count(table.waiting.records),
      "waiting-size": `${size(table.waiting.bytes)} of OTLP`,
      imported: count(table.imported.records),
      "imported-size": `${size(table.imported.bytes)} in ${plural(table.imported.files ?? 0, "file")}`,
      commit: describeCommit(table, status.now),
      problems: describeProblems(table),
      "set-aside": describeSetAside(table),
      error: table.last_error ? `This table cannot commit, and keeps trying. The cause: ${table.last_error}` : "",
    });
    drawRate(card, table.rate, status.rate_seconds);
  });
}

/** @param {Table[]} tables @param {Status} status */
function showArrivals(tables, {accepted_records: accepted, untaken_records: untaken, refused, dropped, now}) {
  const taken = tables.some((table) => table.waiting.records + table.imported.records + table.set_aside.records > 0);
  const lines = [];
  if (refused.last) {
    const {time, cause} = refused.last;
    lines.push(`${plural(refused.requests, "request")} could not be taken, the last ${ago(time, now)}: ${cause}.`);
  }
  if (dropped.last) {
    const {time, cause} = dropped.last;
    lines.push(`${plural(dropped.records, "record")} had to be dropped, the last ${ago(time, now)}: ${cause}.`);
  }
  if (refused.wrong_secret) {
    lines.push(`${plural(refused.wrong_secret, "request")} had a wrong secret or an unknown stream.`);
  }
  if (refused.wrong_path) lines.push(`${plural(refused.wrong_path, "request")} went to a wrong path.`);
  byId("empty").hidden = taken || accepted > 0 || lines.length > 0;
  const advice = "Check the tables' signals, streams and filters with the payload test.";
  if (accepted > 0 && !taken) {
    lines.push(`${plural(accepted, "record")} arrived, but no table took any. ${advice}`);
  } else if (untaken > 0) {
    lines.push(`${plural(untaken, "record")} went to no table. ${advice}`);
  }
  setText(byId("arrivals"), lines.join("\n"));
}

/** @param {Status} status */
function showBackground({journal, in_memory: inMemory, jobs, refused, dropped, now}) {
  const backlog = /** @type {import("./api.js").Backlog} */ (journal ?? inMemory);
  find(document, "#backlog", HTMLMeterElement).value = backlog.bytes / backlog.max_bytes;
  const holder = journal ? "Journal" : "Requests in memory";
  setText(byId("background-title"), `${holder} and jobs`);
  setText(find(document, "label[for=backlog]", HTMLElement), holder);
  setText(byId("backlog-text"), `${size(backlog.bytes)} of ${size(backlog.max_bytes)} in use.`);
  const [fate, last] = dropped.last ? ["dropped", dropped.last] : ["refused", refused.last];
  setText(byId("refusing"), backlog.refusing && last ? `Requests are ${fate}: ${last.cause}.` : "");
  const runs = jobs.map((job) => {
    const text = `${job.name}, ${ago(job.finished, now)}: ${job.error ?? job.summary}`;
    return element("li", text, job.error ? "error" : "");
  });
  byId("jobs").replaceChildren(...(runs.length ? runs : [element("li", "No background job has run yet.", "quiet")]));
}

/** @param {Table[]} tables @param {Status} status */
export function showFigures(tables, status) {
  const {lake, format, version, commit} = status;
  setText(byId("lake"), `${lake} · ${format} · ${version}`);
  setText(byId("conditions"), `A table commits after ${span(commit.interval_seconds)}, at ${size(commit.bytes)} or ` +
    `at ${plural(commit.records, "record")}, whichever comes first. Totals count from this collector's start.`);
  showTables(tables, status);
  showArrivals(tables, status);
  showBackground(status);
}
