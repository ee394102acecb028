// Finds and fills the page's elements. Everything from a server or from a user reaches the page as text.

/**
 * @template {Element} T
 * @param {ParentNode} parent
 * @param {string} selector
 * @param {new () => T} kind
 * @returns {T}
 */
export function find(parent, selector, kind) {
  const found = parent.querySelector(selector);
  if (!(found instanceof kind)) throw new Error(`the page has no ${selector}`);
  return found;
}

/** @param {string} id */
export const byId = (id) => find(document, `#${id}`, HTMLElement);

/** @param {string} id */
export function fromTemplate(id) {
  const content = document.importNode(find(document, `#${id}`, HTMLTemplateElement).content, true);
  return find(content, "*", HTMLElement);
}

/** @typedef {Node | string | false | null | undefined} Child */

/** Leaves out the children that a condition has made false or empty. @param {Child[]} children */
export const present = (children) => children.flatMap((child) => (child ? [child] : []));

/**
 * Makes an element. A child that is a string becomes text.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {NoInfer<Partial<HTMLElementTagNameMap[Tag]>>} properties @param {Child[]} children
 * @returns {NoInfer<HTMLElementTagNameMap[Tag]>}
 */
export function make(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...present(children));
  return made;
}

/** @param {string} tag @param {string} text @param {string} [style] */
export function element(tag, text, style = "") {
  return Object.assign(document.createElement(tag), {textContent: text, className: style});
}

/** Changes only what differs, so that a selection survives a refresh. @param {Element} target @param {string} text */
export function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

/** @param {Element} card @param {Record<string, string>} parts */
export function fill(card, parts) {
  for (const [name, text] of Object.entries(parts)) setText(find(card, `[data-part="${name}"]`, HTMLElement), text);
}

/**
 * Replaces a menu's options, and keeps its choice if it can.
 * @param {HTMLSelectElement} menu @param {HTMLOptionElement[]} options
 */
export function setOptions(menu, options) {
  const chosen = menu.value;
  menu.replaceChildren(...options);
  if (options.some((option) => option.value === chosen)) menu.value = chosen;
}

/** Returns a text with a button that copies it. @param {string} what @param {string} text */
export function copyable(what, text) {
  const source = element("pre", text);
  const button = make("button", {type: "button", ariaLabel: `Copy ${what}`}, "Copy");
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(text);
      button.textContent = "Copied";
    } catch {
      // Beyond localhost, browsers give the clipboard only to HTTPS pages.
      getSelection()?.selectAllChildren(source);
      button.textContent = "Selected";
    }
    setTimeout(() => (button.textContent = "Copy"), 1500);
  });
  return make("div", {className: "copy"}, source, button);
}

/**
 * Runs a button's work unless it is still running. A browser has only six connections to a server.
 * The button is not disabled, since it would lose the keyboard's focus.
 * @param {HTMLElement} button
 * @param {() => Promise<void>} work
 */
export async function oneAtATime(button, work) {
  if (button.ariaDisabled === "true") return;
  button.ariaDisabled = "true";
  try {
    await work();
  } finally {
    button.ariaDisabled = null;
  }
}
