// Asks the server, and declares what it answers. Times are Unix milliseconds, and durations are milliseconds.

/**
 * @typedef {{first: number, length: number, count: number}} Steps
 * @typedef {{taken: number, of: number}} Sample
 * @typedef {{command?: string, sql?: string}} Recipes
 * @typedef {[string, string][]} Attributes
 * @typedef {{id: string, time: number, service: string, level: string, severity: number, body: string, traceId: string,
 *   spanId: string, attributes: Attributes, isCut: boolean, isMatch?: boolean}} Log
 * @typedef {Recipes & {logs: Log[], hasMore: boolean}} Logs
 * @typedef {{steps: Steps, levels: {level: string, counts: number[]}[]}} Volume
 * @typedef {{key: string, share: number, distinct: number, values: {text: string, share: number}[]}} Field
 * @typedef {{fields: Field[], total: number, sample: Sample}} Fields
 * @typedef {{pattern: string, count: number, example: string, counts: number[], first: number}} Pattern
 * @typedef {Recipes & {patterns: Pattern[], total: number, sample: Sample}} Patterns
 * @typedef {{spans: number, errors: number, perSecond: number, p50: number, p95: number, p99: number}} Traffic
 * @typedef {{name: string, total: Traffic, bySteps: Traffic[], operations?: Rates[], operationCount?: number}} Rates
 * @typedef {Recipes & {services: Rates[], total: number, steps: Steps}} Services
 * @typedef {{name: string, kind: string}} Peer
 * @typedef {{from: Peer, to: Peer, count: number, errors: number}} Call
 * @typedef {{calls: Call[], total: number, share: number}} Calls
 * @typedef {{id: string, start: number, duration: number, service: string, name: string, spans: number,
 *   errors: number}} TraceSummary
 * @typedef {Recipes & {traces: TraceSummary[], hasMore: boolean}} Traces
 * @typedef {{step: number, least: number, most: number, spans: number, errors: number}} Cell
 * @typedef {{steps: Steps, cells: Cell[]}} Durations
 * @typedef {{attribute: string, value: string, selected: number, other: number}} Difference
 * @typedef {Recipes & {differences: Difference[], summary: string, isOfFailures: boolean}} Comparison
 * @typedef {{id: string, depth: number, start: number, duration: number, service: string, name: string,
 *   hasFailed: boolean, message: string, events: {time: number, name: string}[]}} Span
 * @typedef {Recipes & {id: string, spans: Span[], total: number}} Trace
 * @typedef {{attributes: Attributes, message: string,
 *   events: {time: number, name: string, attributes: Attributes}[]}} SpanDetails
 * @typedef {{labels: Record<string, string>, annotations: Record<string, string>, state: string,
 *   activeAt: string}} Alert
 * @typedef {{metric: Record<string, string>, values?: [number, string][]}} Series
 */

/** Refusal has a message that can be shown as it is. Its status is 0 if the server has not answered. */
export class Refusal extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** The secret lasts as long as the tab, and is never part of an address. */
const SECRET = "authorization";

export const hasSecret = () => sessionStorage.getItem(SECRET) !== null;

export const hasPassword = () => sessionStorage.getItem(SECRET)?.startsWith("Basic ");

/** @param {string | null} authorization */
export function setSecret(authorization) {
  if (authorization === null) sessionStorage.removeItem(SECRET);
  else sessionStorage.setItem(SECRET, authorization);
}

/** @typedef {Record<string, string | number>} Asked */

/** The page's own address may hold a password, which fetch refuses. @param {string} path @param {Asked} asked */
export function urlOf(path, asked) {
  const url = new URL(path, location.origin + location.pathname);
  for (const [name, value] of Object.entries(asked)) url.searchParams.set(name, String(value));
  return url;
}

/**
 * @param {string} path @param {Asked} asked @param {AbortSignal} [signal]
 * @returns {Promise<any>}
 */
async function call(path, asked, signal) {
  const headers = new Headers({"X-Requested-With": "explorer"});
  if (hasSecret()) headers.set("Authorization", sessionStorage.getItem(SECRET) ?? "");
  let response, text;
  try {
    response = await fetch(urlOf(path, asked), {headers, signal});
    text = await response.text();
  } catch {
    throw new Refusal(0, "The server does not answer.");
  }
  const isJSON = response.headers.get("Content-Type")?.includes("json");
  if (response.ok && isJSON) return JSON.parse(text);
  if (response.status === 401) dispatchEvent(new Event("signedout"));
  const message = isJSON ? JSON.parse(text).error : text.trim().slice(0, 1000);
  throw new Refusal(response.status, message || `The server answered with status ${response.status}.`);
}

/** @param {string} route @param {Asked} asked @param {AbortSignal} [signal] */
export const ask = (route, asked, signal) => call(`explorer/api/${route}`, asked, signal);

/** @param {string} route @param {Asked} asked @param {AbortSignal} signal */
export const askPrometheus = (route, asked, signal) => call(`prometheus/api/v1/${route}`, asked, signal);
