// Calls the collector, and declares what it answers. docs/reference/apis.md describes the routes.

/**
 * @typedef {{records: number, bytes: number, files?: number}} Amount
 * @typedef {{name: string, version: ?number, files: ?number, waiting: Amount, imported: Amount, last_commit: ?string,
 *   last_error: ?string, set_aside: {records: number, files: number, last: ?string}, refused: number,
 *   dropped: number, problems_in: {kind: string, in: string, count: number}[], rate: number[]}} Table
 * @typedef {{project: string, source: string, base_url: string}} Stream
 * @typedef {{secret: string, variable: string, yaml: string, grpc_yaml?: string, first: boolean,
 *   base_url: string}} NewStream
 * @typedef {{name: string, finished: string, summary: string, error: ?string}} Job
 * @typedef {{requests: number, wrong_secret: number, wrong_path: number, last: ?{time: string, cause: string}}} Refused
 * @typedef {{bytes: number, max_bytes: number, refusing: boolean}} Backlog
 * @typedef {{version: string, lake: string, format: string, ack: string, public_url: string, jobs: Job[],
 *   started: string, now: string, rate_seconds: number, accepted_records: number, untaken_records: number,
 *   refused: Refused, when_unavailable: string, dropped: {records: number, last: ?{time: string, cause: string}},
 *   commit: {interval_seconds: number, bytes: number, records: number},
 *   journal?: Backlog, in_memory?: Backlog}} Status
 * @typedef {{name: string, type: string, source: string, data_type: string, default_value: unknown}} Column
 * @typedef {{name: string, signals: string[], where: string, columns: Column[], new?: boolean}} Draft
 * @typedef {{rows: {table: string, row: Record<string, unknown>}[], total: number, why_no_rows: string,
 *   warnings: string[], error: string, yaml: string}} Preview
 */

/**
 * Keeps a long's digits, which a JavaScript number would round.
 * @param {string} _ @param {unknown} value @param {{source?: string}} [context]
 */
function exact(_, value, context) {
  return Number.isInteger(value) && !Number.isSafeInteger(value) ? context?.source ?? value : value;
}

/**
 * Returns the answer's JSON, or throws an error that can be shown as it is.
 * @param {string} path @param {number} seconds @param {RequestInit} [options]
 * @returns {Promise<any>}
 */
async function call(path, seconds, options) {
  // The page's own address may hold a password, which fetch refuses.
  const url = new URL(`api/${path}`, location.origin + location.pathname);
  const signal = AbortSignal.timeout(seconds * 1000);
  let response, text;
  try {
    response = await fetch(url, {...options, signal});
    text = await response.text();
  } catch {
    throw new Error(`The collector does not answer${signal.aborted ? ` within ${seconds} s` : ""}.`);
  }
  if (response.status === 401) throw new Error("The collector wants a valid password. Reload the page to sign in.");
  if (!response.ok) throw new Error(text.trim() || `The collector answered with status ${response.status}.`);
  return text ? JSON.parse(text, exact) : null;
}

/** @param {string} path */
export const get = (path) => call(path, 5);

/** @param {string} path @param {object} body @param {number} [seconds] */
export function post(path, body, seconds = 30) {
  const headers = {"Content-Type": "application/json"};
  return call(path, seconds, {method: "POST", headers, body: JSON.stringify(body)});
}
