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

/** The YAML of the last test no longer says what the editor does, so it must not be copied. */
function edited() {
  byId("yaml").replaceChildren();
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
  const draft = configured.find((table) => table.name === menu.value) ?? fresh;
  byId("editor").hidden = !menu.value;
  name.value = draft.name;
  name.readOnly = draft !== fresh;
  where.value = draft.where;
  // A table that lists no signals takes the one that it is named after, or else all.
  const named = signals.filter((box) => box.value === draft.name.toLowerCase());
  for (const box of signals) {
    box.checked = draft.signals.length ? draft.signals.includes(box.value) : !named.length || named.includes(box);
  }
  byId("columns").replaceChildren();
  draft.columns.forEach(addColumn);
}

/** Lists the configured tables. An open draft stays as the user left it. @param {Draft[]} drafts */
export function offerTables(drafts) {
  configured = drafts;
  const chosen = menu.value;
  const tables = drafts.map((draft) => new Option(`edit ${draft.name}`, draft.name));
  setOptions(menu, [new Option("all, as configured", ""), ...tables, new Option("a new table", NEW_TABLE)]);
  if (menu.value !== chosen) {
    menu.value = NEW_TABLE;
    name.readOnly = false;
  }
}

/** Returns the draft, or null if none is open. @returns {?Draft} */
export function readDraft() {
  if (!menu.value) return null;
  const checked = signals.filter((box) => box.checked).map((box) => box.value);
  if (!checked.length) throw new Error("Choose at least one signal for the table.");
  const columns = [...byId("columns").children].flatMap((row) => readers.get(row)?.() ?? []);
  return {name: name.value.trim(), signals: checked, where: where.value.trim(), columns};
}

menu.addEventListener("change", openChosen);
menu.addEventListener("change", edited);
byId("editor").addEventListener("input", edited);
byId("add-column").addEventListener("click", () => {
  addColumn({name: "", type: "path", source: "", data_type: "", default_value: null}).focus();
});
