// Everything from the collector or from a payload reaches the page as textContent.

/**
 * @typedef {{records: number, bytes: number, files?: number}} Amount
 * @typedef {{name: string, version: ?number, files: ?number, waiting: Amount, imported: Amount, last_commit: ?string,
 *   last_error: ?string, set_aside: {records: number, files: number, last: ?string},
 *   problems: Record<string, number>, rate: number[]}} Table
 * @typedef {{project: string, source: string, base_url: string}} Stream
 * @typedef {{name: string, finished: string, summary: string, error: ?string}} Job
 * @typedef {{version: string, lake: string, format: string, ack: string, public_url: string, jobs: Job[], rate_seconds: number,
 *   commit: {interval_seconds: number, bytes: number, records: number},
 *   journal: {bytes: number, max_bytes: number, refusing: boolean}}} Status
 */

const REFRESH_MS = 2000;
const CHART = {width: 89, height: 20};
/** @type {Record<string, string>} */
const PROBLEMS = {
  unsupported_instrument: "points that the schema has no columns for",
  not_convertible: "values that did not fit their column",
  template_failed: "templates that failed",
  condition_failed: "conditions that failed",
};

/**
 * @template {Element} T
 * @param {ParentNode} parent
 * @param {string} selector
 * @param {new () => T} kind
 * @returns {T}
 */
function find(parent, selector, kind) {
  const found = parent.querySelector(selector);
  if (!(found instanceof kind)) throw new Error(`the page has no ${selector}`);
  return found;
}

/** @param {string} id */
const byId = (id) => find(document, `#${id}`, HTMLElement);

/** @param {string} id */
function fromTemplate(id) {
  return find(document.importNode(find(document, `#${id}`, HTMLTemplateElement).content, true), "article", HTMLElement);
}

/** @param {string} tag @param {string} text @param {string} [style] */
const element = (tag, text, style = "") => Object.assign(document.createElement(tag), {textContent: text, className: style});

/** Changes only what differs, so that a selection survives a refresh. @param {Element} target @param {string} text */
function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

/** @param {Element} card @param {Record<string, string>} parts */
function fill(card, parts) {
  for (const [name, text] of Object.entries(parts)) setText(find(card, `[data-part="${name}"]`, HTMLElement), text);
}

/** @param {number} n */
const count = (n) => n.toLocaleString("en", {maximumFractionDigits: 1});

/** @param {number} n @param {string} noun */
const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

/** @param {number} bytes */
function size(bytes) {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 4);
  return `${count(bytes / 1024 ** power)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/** @param {number} seconds */
function span(seconds) {
  if (seconds < 120) return `${count(seconds)} s`;
  return seconds < 7200 ? `${count(Math.round(seconds / 60))} min` : `${count(Math.round(seconds / 3600))} h`;
}

/** @param {string} time */
const ago = (time) => `${span(Math.max(0, Math.round((Date.now() - Date.parse(time)) / 1000)))} ago`;

/** @param {string} path @param {RequestInit} [options] */
async function call(path, options) {
  // The page's own address may hold a password, which fetch refuses.
  const response = await fetch(new URL(`api/${path}`, location.origin + location.pathname), options);
  if (!response.ok) throw new Error((await response.text()).trim() || response.statusText);
  return response;
}

/** @param {unknown} error */
const describe = (error) => (error instanceof Error ? error.message : String(error));

/** @param {Element} card @param {number[]} rate @param {number} step */
function drawRate(card, rate, step) {
  const peak = Math.max(...rate, 0);
  const left = CHART.width - rate.length + 1;
  const points = rate.map((value, i) => `${left + i},${CHART.height * (1 - value / (peak || 1))}`);
  find(card, "polygon", SVGElement).setAttribute("points", [`${left},${CHART.height}`, ...points, `${CHART.width},${CHART.height}`].join(" "));
  find(card, "svg", SVGElement).setAttribute("aria-label", `Records per second over the last ${span(rate.length * step)}, at most ${count(peak)}`);
}

/** @param {Table} table */
function describeCommit(table) {
  const last = table.last_commit ? `Last commit ${ago(table.last_commit)}` : "No commit since the start";
  return table.version === null ? last : `${last} · version ${table.version} · ${plural(table.files ?? 0, "file")}`;
}

/** @param {Table} table */
function describeSetAside({set_aside: {records, files, last}}) {
  if (!files) return "";
  return `${plural(files, "request")} with ${plural(records, "record")} could not be converted. The last is kept in ${last}`;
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
      commit: describeCommit(table),
      problems: Object.entries(table.problems).map(([kind, n]) => `${count(n)} ${PROBLEMS[kind] ?? kind}`).join("; "),
      "set-aside": describeSetAside(table),
      error: table.last_error ? `This table cannot commit, and keeps trying. The cause: ${table.last_error}` : "",
    });
    drawRate(card, table.rate, status.rate_seconds);
  });
  byId("empty").hidden = tables.some((table) => table.waiting.records + table.imported.records > 0);
}

/** @param {Status} status */
function showStatus({lake, format, version, commit, journal, ack, jobs}) {
  setText(byId("lake"), `${lake} · ${format} · ${version}`);
  setText(byId("conditions"), `A table commits after ${span(commit.interval_seconds)}, at ${size(commit.bytes)} or at ` +
    `${plural(commit.records, "record")}, whichever comes first. Totals count from this collector's start.`);
  find(document, "#journal", HTMLMeterElement).value = journal.bytes / journal.max_bytes;
  setText(byId("journal-text"), `${size(journal.bytes)} of ${size(journal.max_bytes)} in use` +
    (ack === "commit" ? ", in memory" : "") + (journal.refusing ? ". Requests are refused until the tables catch up." : "."));
  const runs = jobs.map((job) => element("li", `${job.name}, ${ago(job.finished)}: ${job.error ?? job.summary}`, job.error ? "error" : ""));
  byId("jobs").replaceChildren(...(runs.length ? runs : [element("li", "No background job has run yet.", "quiet")]));
}

/** @param {HTMLButtonElement} button */
async function copy(button) {
  const source = find(button.parentElement ?? document, "pre", HTMLElement);
  try {
    await navigator.clipboard.writeText(source.textContent ?? "");
    button.textContent = "Copied";
  } catch {
    // Beyond localhost, browsers give the clipboard only to HTTPS pages.
    getSelection()?.selectAllChildren(source);
    button.textContent = "Selected";
  }
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

/** @param {string} name @param {string} url @param {boolean} secret */
function streamCard(name, url, secret) {
  const card = fromTemplate("stream-card");
  fill(card, {
    name,
    endpoint: url,
    environment: `export OTEL_EXPORTER_OTLP_ENDPOINT="${url}"\nexport OTEL_EXPORTER_OTLP_PROTOCOL="http/protobuf"` +
      (secret ? '\nexport OTEL_EXPORTER_OTLP_HEADERS="Authorization=Bearer%20<secret>"' : ""),
    collector: `exporters:\n  otlp_http/lakehouse:\n    endpoint: ${url}` + (secret ? "\n    headers:\n      Authorization: Bearer <secret>" : ""),
    hint: secret ? "Put the stream's secret in place of <secret>. This page never shows it."
      : "The lakehouse_streams extension gives each application a URL and a secret of its own.",
  });
  for (const button of card.querySelectorAll("button")) button.addEventListener("click", () => copy(button));
  return card;
}

/** @param {Stream[]} streams @param {Status} status */
function showStreams(streams, status) {
  const names = streams.map((stream) => `${stream.project}/${stream.source}`);
  const cards = streams.map((stream, i) => streamCard(names[i], stream.base_url, true));
  byId("streams").replaceChildren(...(cards.length ? cards : [streamCard("OTLP over HTTP", status.public_url, false)]));
  byId("stream").append(...names.map((name) => new Option(name)));
}

async function refresh() {
  try {
    /** @type {[Table[], Status]} */
    const [tables, status] = await Promise.all([(await call("tables")).json(), (await call("status")).json()]);
    showTables(tables, status);
    showStatus(status);
    if (!byId("streams").children.length) showStreams(await (await call("streams")).json(), status);
    byId("offline").hidden = true;
  } catch {
    byId("offline").hidden = false;
  }
}

async function flush() {
  setText(byId("notice"), "Committing…");
  try {
    await call("flush", {method: "POST"});
    setText(byId("notice"), "Everything that was waiting is committed.");
  } catch (error) {
    setText(byId("notice"), describe(error));
  }
  await refresh();
}

const payload = find(document, "#payload", HTMLTextAreaElement);
const signal = find(document, "#signal", HTMLSelectElement);
/** @type {Record<string, string>} */
const ROOTS = {logs: "resourceLogs", metrics: "resourceMetrics", traces: "resourceSpans"};

function useExample() {
  const now = `${Date.now()}000000`;
  const resource = {attributes: [{key: "service.name", value: {stringValue: "checkout"}}]};
  /** @type {Record<string, object>} */
  const scopes = {
    logs: {scopeLogs: [{logRecords: [{timeUnixNano: now, severityNumber: 17, severityText: "ERROR", body: {stringValue: "card declined"}}]}]},
    metrics: {scopeMetrics: [{metrics: [{name: "queue.depth", gauge: {dataPoints: [{timeUnixNano: now, asInt: "7"}]}}]}]},
    traces: {scopeSpans: [{spans: [{traceId: "ab".repeat(16), spanId: "cd".repeat(8), name: "pay", startTimeUnixNano: now, endTimeUnixNano: now}]}]},
  };
  payload.value = JSON.stringify({[ROOTS[signal.value]]: [{resource, ...scopes[signal.value]}]});
}

/** Keeps a long's digits, which a JavaScript number would round. @param {string} _ @param {unknown} value @param {{source?: string}} [context] */
const exact = (_, value, context) => (Number.isInteger(value) && !Number.isSafeInteger(value) ? context?.source ?? value : value);

/** @param {SubmitEvent} event */
async function test(event) {
  event.preventDefault();
  signal.value = Object.keys(ROOTS).find((name) => payload.value.includes(`"${ROOTS[name]}"`)) ?? signal.value;
  const stream = encodeURIComponent(find(document, "#stream", HTMLSelectElement).value);
  try {
    const response = await call(`test/${signal.value}?stream=${stream}`, {method: "POST", headers: {"Content-Type": "application/json"}, body: payload.value});
    /** @type {{table: string, row: Record<string, unknown>}[]} */
    const results = JSON.parse(await response.text(), exact);
    const shown = results.flatMap(({table, row}) => {
      const cells = Object.entries(row).filter(([, value]) => value !== null);
      const lines = cells.map(([name, value]) => `${name}: ${typeof value === "string" ? value : JSON.stringify(value)}`);
      return [element("h3", table), element("pre", lines.join("\n"))];
    });
    byId("rows").replaceChildren(element("p", results.length ? `${plural(results.length, "row")}; null columns are left out.` : "No table would take anything from this payload.", "quiet"), ...shown);
  } catch (error) {
    byId("rows").replaceChildren(element("p", describe(error), "error"));
  }
}

byId("flush").addEventListener("click", flush);
byId("example").addEventListener("click", useExample);
byId("test").addEventListener("submit", test);
for (;;) {
  if (!document.hidden) await refresh();
  await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
}

export {};
