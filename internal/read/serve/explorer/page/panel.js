// A panel is a part of a view that loads by itself. Whatever state it is in, it says what to do next.
import {here, link, remember, setting} from "./address.js";
import {Refusal} from "./api.js";
import {copyable, make, present} from "./dom.js";
import {redraw} from "./focus.js";
import {range} from "./time.js";
import {count, describe} from "./words.js";

/** @typedef {import("./dom.js").Child} Child */

/** @type {Record<number, string>} */
const ADVICE = {
  0: "Check that lakehouse serve is running.",
  403: "Try another view, or ask whoever runs the server for access.",
  500: "The server's log has more.",
  503: "The server is busy.",
};

/** @param {unknown} error @param {() => void} retry */
function failure(error, retry) {
  const status = error instanceof Refusal ? error.status : -1;
  const message = describe(error).replace(/\.?$/, ".");
  const button = status !== 400 && status !== 403 && make("button", {type: "button", onclick: retry}, "Try again");
  const text = `${message[0].toUpperCase()}${message.slice(1)} ${ADVICE[status] ?? ""}`;
  return make("div", {className: "state", role: "alert"}, make("p", {className: "error"}, text), button);
}

/**
 * Returns an element that shows what load gives. Its reload keeps the old content until the new has come.
 * @param {AbortSignal} signal ends when its view is left
 * @param {() => Promise<Child[]>} load
 */
export function panel(signal, load) {
  const loading = () => make("p", {className: "state quiet", role: "status"}, "Loading…");
  const element = make("div", {className: "panel"}, loading());
  const retry = () => {
    redraw(element, [loading()]);
    reload();
  };
  let newest = 0;
  async function reload() {
    const turn = ++newest;
    const slow = setTimeout(() => {
      element.querySelector("[role=status]")?.append(" A shorter time range, or a service, makes it quicker.");
    }, 4000);
    element.ariaBusy = "true";
    const content = await load().catch((error) => [failure(error, retry)]);
    clearTimeout(slow);
    if (signal.aborted || turn !== newest) return;
    element.ariaBusy = null;
    redraw(element, present(content));
  }
  reload();
  return Object.assign(element, {reload});
}

/** @param {string} title @param {Child[]} content */
export const card = (title, ...content) =>
  make("section", {className: "card", ariaLabel: title}, make("h2", {}, title), ...content);

/** @param {Child[]} text */
export const remark = (...text) => make("p", {className: "quiet"}, ...text);

/** Offers a longer time range. @param {string} what @param {Child[]} advice */
export function nothing(what, ...advice) {
  const days = (Date.now() - range().from) / 86_400_000;
  const [from, words] = days < 0.99 ? ["1d", "24 hours"] : days < 29 ? ["30d", "30 days"] : ["3650d", "ten years"];
  const wider = days < 3649 && link(here({from, to: ""}), `Look at the last ${words}.`);
  return make("p", {className: "state"}, `There are no ${what} in this time range. `, wider, " ", ...advice);
}

const LONGEST_LIST = 2000;

/** Returns how long the address wants a list to be. @param {number} usual */
export const listLimit = (usual) =>
  /^[1-9]\d*$/.test(setting("limit")) ? Math.min(Number(setting("limit")), LONGEST_LIST) : usual;

/**
 * Says that a list is cut off. It grows in place, so that its reader stays where they are.
 * @param {number} limit @param {string} chart the name of the one above it @param {() => void} reload
 */
export function cutOff(limit, chart, reload) {
  const onclick = () => {
    remember({limit: String(Math.min(limit * 5, LONGEST_LIST))});
    reload();
  };
  return make(
    "div",
    {className: "row tight apart"},
    limit < LONGEST_LIST && make("button", {id: "more", type: "button", onclick}, "Show more"),
    remark(`These are the newest ${count(limit)}. Drag over the ${chart} to see earlier ones.`),
  );
}

/** @param {import("./api.js").Recipes} recipes */
export function recipes({command, sql}) {
  return make(
    "details",
    {className: "recipes"},
    make("summary", {className: "quiet"}, sql ? "As a command, or as SQL" : "As a command"),
    command && copyable("the command", command),
    sql && copyable("the SQL", sql),
  );
}

/**
 * A title that ends in # is that of a column of numbers, and one that ends in ~ is left out on a narrow screen.
 * @param {string[]} titles @param {Child[][]} rows
 */
export function table(titles, rows) {
  const styles = titles.map((title) => `${title.includes("#") ? "number" : ""} ${title.endsWith("~") ? "spare" : ""}`);
  const head = titles.map((title, i) => make("th", {scope: "col", className: styles[i]}, title.replace(/[#~]+$/, "")));
  const body = rows.map((row) => make("tr", {}, ...row.map((cell, i) => make("td", {className: styles[i]}, cell))));
  return make("table", {}, make("thead", {}, make("tr", {}, ...head)), make("tbody", {}, ...body));
}

/** @param {number} share @param {string} [style] */
export function bar(share, style = "") {
  const filled = make("span", {className: style});
  filled.style.width = `${share * 100}%`;
  return make("span", {className: "bar", ariaHidden: "true"}, filled);
}

/** Tells errors that are worth a look from the usual few. @param {number} share */
export const isAiling = (share) => share >= 0.05;

/** @param {string} service */
export const serviceName = (service) => service || "(no service)";
