// The search box, and the terms that a click adds to it. The server reads them; see terms.go.
import {go, here, setting} from "./address.js";
import {make} from "./dom.js";

/** @typedef {import("./address.js").Settings} Settings */

/** @type {Record<string, string>} */
const ESCAPES = {"\n": "\\n", "\r": "\\r", "\t": "\\t"};

/** @param {string} text @param {RegExp} plain */
const quotedUnless = (text, plain) =>
  plain.test(text) ? text : `"${text.replace(/["\\\n\r\t]/g, (c) => ESCAPES[c] ?? `\\${c}`)}"`;

/** @param {string} key @param {string} sign @param {string} value */
export const term = (key, sign, value) =>
  quotedUnless(key, /^[A-Za-z_][\w./-]*$/) + sign + quotedUnless(value, /^[^\s"“*\\=]+$/);

/** @type {Record<string, string>} */
const OWN_NAMES = {"service.name": "service", "span.name": "name"};

/** Returns the term for the records that have an attribute. @param {string} key @param {string} value */
export const having = (key, value) =>
  Object.hasOwn(OWN_NAMES, key) ? term(OWN_NAMES[key], ":", value) : term(key, "=", value);

/** Several terms of such a kind find what any of them finds, so a further one would narrow nothing. */
const ALTERNATIVE = /^((service|level|name|pattern):|duration>)/;

/** Returns the address of this view with a further term. @param {string} added @param {Settings} [changes] */
export function narrowed(added, changes) {
  const kind = ALTERNATIVE.exec(added)?.[0];
  const terms = setting("q").match(/("(\\.|[^"\\])*"|“[^”]*”|\S)+/g) ?? [];
  const kept = terms.filter((one) => one !== added && !(kind && one.startsWith(kind)));
  return here({q: [...kept, added].join(" "), open: "", limit: "", ...changes});
}

/**
 * @param {string} label @param {string} example
 * @param {[string, string][]} help each kind of term, and what it finds
 * @param {(text: string) => string | false} [leadsElsewhere]
 */
export function searchBox(label, example, help, leadsElsewhere = () => false) {
  const input = make("input", {
    id: "search",
    type: "search",
    className: "grow",
    value: setting("q"),
    placeholder: example,
    ariaLabel: label,
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: false,
  });
  /** @param {Event} event */
  const onsubmit = (event) => {
    event.preventDefault();
    const q = input.value.trim();
    go(leadsElsewhere(q) || here({q, open: "", limit: ""}));
  };
  const terms = help.flatMap(([form, finds]) => [make("dt", {}, make("code", {}, form)), make("dd", {}, finds)]);
  return make(
    "form",
    {role: "search", onsubmit},
    make("div", {className: "row tight"}, input, make("button", {className: "primary"}, "Search")),
    make(
      "details",
      {},
      make("summary", {className: "quiet"}, "How to search"),
      make("dl", {className: "pairs"}, ...terms),
    ),
  );
}
