// Edits the draft of a table, for the payload test. The collector's own tables never change.

/** @import {Column, Draft} from "./api.js" */
import {byId, find, fromTemplate, setOptions} from "./dom.js";

// No table can have this name.
const NEW_TABLE = "+";
/** @type {Record<string, string>} */
const EXAMPLES = {path: "severity_text", template: "Body('attributes')['user.id']"};

const menu = find(document, "#table", HTMLSelectElement);
const name = find(document, "#table-name", HTMLInputElement);
const where = find(document, "#where", HTMLTextAreaElement);
const signals = [...byId("signals").querySelectorAll("input")];

/** @type {Draft[]} */
let configured = [];
/** Each column's row has a function that reads it. @type {WeakMap<Element, () => Column>} */
const readers = new WeakMap();

/** The drafts that the user has changed, by their choice in the menu. @type {Map<string, Draft>} */
const changed = new Map();

/** Tells the payload test that what it shows is of an earlier draft. */
function outdate() {
  byId("test").dispatchEvent(new Event("input"));
}

function edited() {
  changed.set(menu.value, read());
  outdate();
}

/** @param {Column} column */
function addColumn(column) {
  const row = fromTemplate("column");
  const [title, fallback] = row.querySelectorAll("input");
  const [type, dataType] = row.querySelectorAll("select");
  const source = find(row, "textarea", HTMLTextAreaElement);
  const given = column.default_value;
  const shown = typeof given === "string" ? given : given === null ? "" : JSON.stringify(given);
  title.value = column.name;
  type.value = column.type;
  source.value = column.source;
  dataType.value = column.data_type || "string";
  fallback.value = shown;
  const followType = () => {
    source.disabled = !(type.value in EXAMPLES);
    source.placeholder = EXAMPLES[type.value] ?? "";
  };
  followType();
  type.addEventListener("change", followType);
  find(row, "button", HTMLElement).addEventListener("click", () => {
    row.remove();
    edited();
    byId("add-column").focus();
  });
  readers.set(row, () => ({
    name: title.value.trim(),
    type: type.value,
    source: source.value.trim(),
    data_type: dataType.value === "string" ? "" : dataType.value,
    default_value: fallback.value === shown ? given : fallback.value || null, // An untouched one keeps its type.
  }));
  byId("columns").append(row);
  return title;
}

function openChosen() {
  /** @type {Draft} */
  const fresh = {name: "", signals: ["logs"], where: "", columns: []};
  const draft = changed.get(menu.value) ?? configured.find((table) => table.name === menu.value) ?? fresh;
  byId("editor").hidden = !menu.value;
  name.value = draft.name;
  name.readOnly = menu.value !== NEW_TABLE;
  where.value = draft.where;
  // A table that lists no signals takes the one that it is named after, or else all.
  const named = signals.filter((box) => box.value === draft.name.toLowerCase());
  const isListed = draft.signals.length > 0 || changed.has(menu.value);
  for (const box of signals) {
    box.checked = isListed ? draft.signals.includes(box.value) : !named.length || named.includes(box);
  }
  byId("columns").replaceChildren();
  draft.columns.forEach(addColumn);
  outdate();
}

/** Lists the configured tables. A changed draft stays, even if its table has gone. @param {Draft[]} drafts */
export function offerTables(drafts) {
  configured = drafts;
  const names = new Set([...drafts.map((draft) => draft.name), ...changed.keys()]);
  names.delete(NEW_TABLE);
  const tables = [...names].map((table) => new Option(`edit ${table}`, table));
  setOptions(menu, [new Option("all, as configured", ""), ...tables, new Option("a new table", NEW_TABLE)]);
  if (changed.has(menu.value)) outdate();
  else openChosen();
}

/** @returns {Draft} */
function read() {
  return {
    name: name.value.trim(),
    signals: signals.filter((box) => box.checked).map((box) => box.value),
    where: where.value.trim(),
    columns: [...byId("columns").children].flatMap((row) => readers.get(row)?.() ?? []),
    new: menu.value === NEW_TABLE,
  };
}

/** Returns the draft, or null if none is open. @returns {?Draft} */
export function readDraft() {
  if (!menu.value) return null;
  const draft = read();
  if (!draft.signals.length) throw new Error("Choose at least one signal for the table.");
  return draft;
}

menu.addEventListener("change", openChosen);
byId("editor").addEventListener("input", edited);
byId("add-column").addEventListener("click", () => {
  addColumn({name: "", type: "path", source: "", data_type: "", default_value: null}).focus();
  edited();
});
byId("discard").addEventListener("click", () => {
  changed.delete(menu.value);
  openChosen();
});
