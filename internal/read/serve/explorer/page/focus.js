// Keeps the keyboard's place when a part of the page is drawn anew.
import {byId} from "./dom.js";

/** The id of what had the focus. It may come back only once its panel has loaded. */
let awaited = "";

/** Replaces an element's children. @param {HTMLElement} parent @param {(Node | string)[]} children */
export function redraw(parent, children) {
  const focused = document.activeElement,
    view = byId("view");
  parent.replaceChildren(...children);
  if (focused && !focused.isConnected) {
    awaited = focused.id;
    view.focus({preventScroll: true});
  }
  if (document.activeElement !== view) awaited = "";
  if (awaited) document.getElementById(awaited)?.focus({preventScroll: true});
}
