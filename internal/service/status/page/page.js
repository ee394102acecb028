// Keeps the page current, and commits on request.

/** @import {Draft, Status, Stream, Table} from "./api.js" */
import {get, post} from "./api.js";
import {byId, oneAtATime, setText} from "./dom.js";
import {offerTables} from "./editor.js";
import {showFigures} from "./figures.js";
import "./payload.js";
import {showStreams} from "./streams.js";
import {describe} from "./words.js";

const REFRESH_MS = 2000;
const NOTICE_MS = 5000;
// The collector gives up after a minute.
const FLUSH_SECONDS = 70;

/** When the collector whose streams and tables are shown was started. A restart may bring others. */
let started = "";
/** The message of "Commit now" goes after this time, unless a table that it names is still failing. */
let noticeEnds = Infinity;

/** @param {string} text @param {string} style @param {number} ends */
function setNotice(text, style, ends) {
  setText(byId("notice"), text);
  byId("notice").className = style;
  noticeEnds = ends;
}

/** Keeps in an error only the tables that still fail, each with its present cause. @param {Table[]} tables */
function expireNotice(tables) {
  const notice = byId("notice");
  const isNamed = (/** @type {Table} */ table) => notice.textContent?.includes(`table ${table.name}: `);
  const failing = tables.filter((table) => table.last_error && table.waiting.records && isNamed(table));
  const causes = failing.map((table) => `table ${table.name}: ${table.last_error}`);
  if (causes.length) setText(notice, `Not everything is committed yet: ${causes.join("\n")}`);
  else if (performance.now() > noticeEnds) setNotice("", "", Infinity);
}

async function refresh() {
  try {
    /** @type {[Table[], Status]} */
    const [tables, status] = await Promise.all([get("tables"), get("status")]);
    showFigures(tables, status);
    expireNotice(tables);
    if (status.started !== started) {
      /** @type {[Stream[], Draft[]]} */
      const [streams, drafts] = await Promise.all([get("streams"), get("drafts")]);
      showStreams(streams, status);
      offerTables(drafts);
      started = status.started;
    }
    setText(byId("offline"), "");
  } catch (error) {
    setText(byId("offline"), describe(error) + (started ? " These figures are the last that it gave." : ""));
    expireNotice([]);
  }
}

async function flush() {
  setNotice("Committing…", "quiet", Infinity);
  try {
    await post("flush?wait=working", {}, FLUSH_SECONDS);
    setNotice("Everything that was waiting is committed.", "success", performance.now() + NOTICE_MS);
  } catch (error) {
    setNotice(describe(error), "error", performance.now() + NOTICE_MS);
  }
  await refresh();
}

byId("flush").addEventListener("click", () => oneAtATime(byId("flush"), flush));
for (;;) {
  if (!document.hidden) await refresh();
  await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
}
