// Shows the view that the address names, under the controls that all views share.
import {at, followLinks, go, here, link, setting} from "./address.js";
import {ask, hasSecret, setSecret} from "./api.js";
import {byId, find, present} from "./dom.js";
import {redraw} from "./focus.js";
import {logsView} from "./logs.js";
import {metricsView} from "./metrics.js";
import {servicesView} from "./services.js";
import {signInView} from "./sign_in.js";
import {USUAL_RANGE, fromClock, isMistyped, onClock, range, zoom} from "./time.js";
import {traceView} from "./trace.js";
import {tracesView} from "./traces.js";

/** @type {Map<string, {title: string, build: (signal: AbortSignal) => import("./dom.js").Child[]}>} */
const VIEWS = new Map([
  ["services", {title: "Services", build: servicesView}],
  ["logs", {title: "Logs", build: logsView}],
  ["traces", {title: "Traces", build: (signal) => (setting("trace") ? traceView(signal) : tracesView(signal))}],
  ["metrics", {title: "Metrics", build: metricsView}],
]);

const RANGES = new Map([
  ["5m", "5 minutes"],
  ["15m", "15 minutes"],
  ["30m", "30 minutes"],
  ["1h", "hour"],
  ["6h", "6 hours"],
  ["1d", "24 hours"],
  ["7d", "7 days"],
  ["30d", "30 days"],
]);
const OTHER_RANGE = "other";

const rangeMenu = find(document, "#range", HTMLSelectElement),
  zoneMenu = find(document, "#zone", HTMLSelectElement);
const [fromField, toField] = ["#from", "#to"].map((id) => find(document, id, HTMLInputElement));

let leaving = new AbortController();
let shown = range();

/** Ends the present view's requests. @param {(signal: AbortSignal) => import("./dom.js").Child[]} build */
function replaceView(build) {
  leaving.abort();
  leaving = new AbortController();
  redraw(byId("view"), present(build(leaving.signal)));
}

function showControls() {
  shown = range();
  const chosen = setting("from") || USUAL_RANGE;
  const isListed = !setting("to") && RANGES.has(chosen);
  const options = [...RANGES].map(([age, words]) => new Option(`Last ${words}`, age));
  rangeMenu.replaceChildren(...options, new Option("Between…", OTHER_RANGE));
  rangeMenu.value = isListed ? chosen : OTHER_RANGE;
  zoneMenu.value = setting("zone") === "utc" ? "utc" : "";
  [fromField.value, toField.value] = [onClock(shown.from), onClock(shown.to)];
  byId("mistyped").textContent = isMistyped()
    ? "A time in the address cannot be read, so this range is used. Write one as 15m or as 2026-01-31T09:00:00Z."
    : "";
  byId("between").hidden = isListed;
  byId("controls").hidden = false;
}

function show() {
  const [name, {title, build}] = [...VIEWS].find(([name]) => name === setting("view")) ?? [...VIEWS][0];
  document.title = `${title} · Lakehouse`;
  showControls();
  const tabs = [...VIEWS].map(([view, {title}]) =>
    Object.assign(link(at(view), title), {id: `to-${view}`, ariaCurrent: view === name ? "page" : null}),
  );
  redraw(byId("views"), tabs);
  replaceView(build);
}

function askForSecret() {
  if (document.getElementById("secret")) return;
  byId("controls").hidden = byId("between").hidden = true;
  byId("views").replaceChildren();
  setSecret(null);
  replaceView(() => signInView(start));
  byId("secret").focus();
}

async function start() {
  show();
  /** @type {{name?: string}} */
  const {name} = await ask("reader", {}).catch(() => ({})); // The view says what has gone wrong.
  byId("sign-out").hidden = !hasSecret();
  byId("sign-out").textContent = name?.startsWith("--") ? "Sign out" : `Sign out ${name ?? ""}`;
}

rangeMenu.onchange = () => {
  if (rangeMenu.value === OTHER_RANGE) byId("between").hidden = false;
  else go(here({from: rangeMenu.value, to: "", open: ""}));
};
zoneMenu.onchange = () => go(here({zone: zoneMenu.value}));
byId("between").onsubmit = (event) => {
  event.preventDefault();
  zoom({from: fromClock(fromField.value, shown.from), to: fromClock(toField.value, shown.to)});
};
byId("wider").onclick = () => {
  const {from, to} = range();
  zoom({from: Math.max(from - (to - from), 1), to: Math.max(Math.min(to + (to - from), Date.now()), to)});
};
byId("refresh").onclick = show;
byId("sign-out").onclick = askForSecret;
addEventListener("signedout", askForSecret);
addEventListener("popstate", show);
addEventListener("keydown", (event) => {
  const search = document.getElementById("search");
  if (event.key !== "/" || !search || document.activeElement?.matches("input, textarea, select")) return;
  event.preventDefault();
  search.focus();
});
followLinks();
start();
