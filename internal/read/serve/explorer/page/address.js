// The address holds all that a view shows, so each view can be shared, and Back works.
import {make} from "./dom.js";

/** @typedef {Record<string, string | undefined>} Settings */

/** These hold across the views. */
const LASTING = ["from", "to", "zone"];

/** @param {string} name */
export const setting = (name) => new URLSearchParams(location.search).get(name) ?? "";

/** @param {Settings} settings */
function addressOf(settings) {
  const given = Object.entries(settings).flatMap(([name, value]) => (value ? [[name, value]] : []));
  return `?${new URLSearchParams(given)}`;
}

/** Returns this view's address with some changes. @param {Settings} changes */
export const here = (changes) => addressOf({...Object.fromEntries(new URLSearchParams(location.search)), ...changes});

/** Returns the address of a view, in the present time range. @param {string} view @param {Settings} [settings] */
export const at = (view, settings) =>
  addressOf({view, ...Object.fromEntries(LASTING.map((name) => [name, setting(name)])), ...settings});

/** @param {string} address */
export function go(address) {
  if (address !== location.search) history.pushState(null, "", address);
  dispatchEvent(new PopStateEvent("popstate"));
}

/** Notes what the view already shows, such as an open row. It adds no step to Back. @param {Settings} changes */
export const remember = (changes) => history.replaceState(null, "", here(changes));

/** @param {string} address @param {import("./dom.js").Child[]} children */
export const link = (address, ...children) => make("a", {href: address}, ...children);

/** Lets the page's own links work without loading it again, unless they are to open elsewhere. */
export function followLinks() {
  document.addEventListener("click", (event) => {
    const address = event.target instanceof Element && event.target.closest("a")?.getAttribute("href");
    if (!address || !address.startsWith("?") || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(address);
  });
}
