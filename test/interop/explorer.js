// What a user does in the explorer. browser.js runs each scenario, and test_explorer.py gives it a server.
const assert = require("node:assert");

const see = (within, selector, text) => within.locator(selector).filter({hasText: text}).first().waitFor();
const card = (page, name) => page.getByRole("region", {name, exact: true});
const setting = (page, name) => new URL(page.url()).searchParams.get(name);
const loaded = (page) => page.waitForFunction(() => !document.querySelector("[aria-busy]"));
const focused = (page) => page.evaluate(() => document.activeElement.id);
const bodies = (page) => page.locator("summary.log .body").allTextContents();
const column = (within, number) => within.locator(`td:nth-child(${number})`).allTextContents();
const ticks = (page) => page.locator('.chart text[text-anchor="middle"]').allTextContents();

/** Does something that changes the view, and waits until all of that has loaded and its charts are drawn. */
async function after(page, action) {
  await action;
  await loaded(page);
  await page.waitForFunction(() => !document.querySelector(".chart svg:empty"));
}

const visit = (page, settings) => after(page, page.goto(new URL(`?${settings}`, page.url()).href));
const follow = (page, name, within = page) => after(page, within.getByRole("link", {name}).first().click());
const press = (page, name) => after(page, page.getByRole("button", {name}).click());
const turnTo = (page, view) => follow(page, view, page.getByRole("navigation", {name: "Views"}));

async function type(page, ...keys) {
  for (const key of keys) await after(page, page.keyboard.press(key));
}

async function search(page, text) {
  await page.locator("#search").fill(text);
  await type(page, "Enter");
}

exports.investigating = async (page, {photograph}) => {
  await loaded(page);
  await see(card(page, "Firing alerts"), "li", "Failing payment fails.");
  await see(card(page, "Services"), "tr", /^payment.*8\.3%/);
  await page.getByRole("img", {name: "checkout to payment: 600 calls, 50 failed"}).waitFor();
  await photograph("services");

  await follow(page, "Look at payment");
  assert.deepEqual(await column(card(page, "Operations"), 1), ["charge card"]);
  assert.equal(await page.locator(".chart path.line").count(), 5);
  await photograph("service");

  await follow(page, "Its failures");
  await see(card(page, "In common"), "tbody tr:first-child", /^card\.network = amex100%18\.2%$/);
  await see(card(page, "Durations"), ".legend", "50 failed");
  await photograph("traces");
  await follow(page, "card.network = amex");
  assert.equal(setting(page, "q"), "service:payment status:error card.network=amex");

  await follow(page, "checkout: POST /orders");
  const [trace, details] = [setting(page, "trace"), card(page, "Details")];
  await see(details, ".error", "the bank did not answer");
  await see(details, "pre", "client.go:88");
  const rows = await page.locator(".tree .label").allTextContents();
  assert.match(rows.join("|"), /POST \/orders.*\|.*charge card.*\|WARN trying again.*\|ERROR no answer/);
  await photograph("trace");

  await follow(page, "Its 2 logs");
  assert.deepEqual(await bodies(page), ["no answer from the bank for order 596", "trying again after 1496ms"]);
  await see(page, ".entry[open] .log.match", "order 596");
  await see(page, ".entry[open] .log:not(.match)", "order 592");
  await press(page, "Show more around it");
  await see(page, ".entry[open] .log:not(.match)", "order 560");
  await photograph("logs");

  await follow(page, "Open its trace");
  assert.equal(setting(page, "trace"), trace);
  await see(page, '[aria-selected="true"]', "charge card");
};

exports.searchingLogs = async (page, {photograph}) => {
  await turnTo(page, "Logs");
  await type(page, "/");
  assert.equal(await focused(page), "search");
  await search(page, "level:warn");
  await follow(page, "Patterns");
  const patterns = await column(card(page, "Results"), 3);
  assert.deepEqual(patterns.sort(), ["no answer from the bank for order *", "trying again after *"]);
  await photograph("patterns");
  await follow(page, "trying again");
  assert.deepEqual(new Set((await bodies(page)).map((body) => body.slice(0, 12))), new Set(["trying again"]));

  await search(page, "");
  await follow(page, /^amex/, card(page, "Fields"));
  assert.equal(setting(page, "q"), "card.network=amex");
  await see(page, ".legend", "INFO 100WARN 50ERROR 50");
  await follow(page, "WARN 50");
  await follow(page, "ERROR 50");
  assert.equal(setting(page, "q"), "card.network=amex level:error");
  assert.equal((await bodies(page)).length, 50);

  await page.getByText("As a command, or as SQL").click();
  const [command, sql] = await page.locator(".recipes pre").allTextContents();
  return {command, sql};
};

exports.charting = async (page, {photograph}) => {
  const series = async () => (await page.locator("tbody tr").allInnerTexts()).map((row) => row.split(/\s+/));
  const highest = async () => (await series()).map(([name, , most]) => `${name} ${most}`);
  await turnTo(page, "Metrics");
  await see(page, "tr", /^charges.*counterCards that were charged/);
  await follow(page, "charges");
  assert.deepEqual(await highest(), ["all 4"]);
  await page.getByLabel("Group by").focus();
  await after(page, page.getByLabel("Group by").selectOption("network"));
  assert.deepEqual(await highest(), ["network=visa 3", "network=amex 1"]);
  assert.equal(await page.locator(".chart path.line").count(), 2);
  assert.equal(await page.getByLabel("PromQL").inputValue(), "sum by (network) (rate(charges_total[4m]))");
  assert.equal(await focused(page), "by");
  await photograph("metrics");

  await search(page, "100 * max(failing)");
  await after(page, page.reload());
  assert.deepEqual(await series(), [["all", "25", "25"]]);
  await search(page, "sum(");
  await see(page, "[role=alert]", "parse error");
  await search(page, "unknown");
  await see(page, ".state", "There are no points");
};

exports.travelling = async (page) => {
  const range = () => ["from", "to"].map((end) => setting(page, end).slice(11, 16));
  const newest = () => page.locator("main time").first().textContent();
  await visit(page, "view=logs&from=2025-11-02T04:00:00Z&to=2025-11-02T08:00:00Z");
  assert.equal(await newest(), "2025-11-02 02:59:30.000");
  await after(page, page.getByLabel("Time zone").selectOption("UTC"));
  await turnTo(page, "Traces");
  assert.equal(await newest(), "2025-11-02 07:59:30.000");
  for (const view of ["Metrics", "Services", "Logs"]) {
    await turnTo(page, view);
    assert.deepEqual([...range(), setting(page, "zone")], ["04:00", "08:00", "utc"]);
  }

  const chart = page.getByRole("group", {name: "Logs by level"});
  const middleOfBar = async (index) => {
    const {x, y, width} = await chart.locator("rect.info").nth(index).boundingBox();
    return [x + width / 2, y + 5];
  };
  const minutesOfBar = 240 / (await chart.locator("rect.info").count());
  await page.mouse.move(...(await middleOfBar(150 / minutesOfBar - 1)));
  await page.mouse.down();
  await page.mouse.move(...(await middleOfBar(90 / minutesOfBar)), {steps: 3});
  await after(page, page.mouse.up());
  await page.mouse.move(0, 0);
  assert.deepEqual(range(), ["05:30", "06:30"]);
  assert.equal((await bodies(page)).length, 60);

  // Both ends are now 01:30 on New York's clocks.
  await after(page, page.getByLabel("Time zone").selectOption("Local time"));
  await press(page, "Apply");
  assert.deepEqual(range(), ["05:30", "06:30"]);

  await chart.focus();
  await type(page, "Home", "Shift+ArrowRight", "Shift+ArrowRight", "Shift+ArrowRight", "Enter");
  assert.deepEqual(await bodies(page), ["minute 91", "minute 90"]);
  assert.ok(await chart.evaluate((element) => element === document.activeElement));
  await page.locator("summary.log").last().press("Enter");
  await see(page, ".log.match", "minute 90");
  await after(page, page.reload());
  await see(page, ".entry[open] > summary", "minute 90");

  await after(page, page.goBack());
  assert.equal((await bodies(page)).length, 60);
  await after(page, page.goForward());
  await see(page, ".entry[open] > summary", "minute 90");
  await press(page, "Zoom out");
  assert.equal((await bodies(page)).length, 6);

  await visit(page, "view=logs&from=2025-10-30T12:00:00Z&to=2025-11-06T12:00:00Z");
  const days = ["10-31", "11-01", "11-02", "11-03", "11-04", "11-05", "11-06"];
  assert.deepEqual(
    await ticks(page),
    days.flatMap((day) => ["12:00", day]),
  );
  await visit(page, "view=logs&from=99999999999d&limit=-1");
  assert.equal((await bodies(page)).length, 100);
  await visit(page, "view=nothing&from=yesterday");
  await see(page, "#mistyped", "cannot be read");
  await see(page, "[aria-current]", "Services");
};

exports.following = async (page, {ask}) => {
  await turnTo(page, "Logs");
  await press(page, "Follow");
  await ask("send", {body: "new", age: 0});
  await ask("send", {body: "late", age: 100});
  await see(page, "summary.log", "late");
  assert.deepEqual(await bodies(page), ["new", "late", "first"]);

  await page.locator("summary.log").last().click();
  await page.getByText("Paused while you read").waitFor();
  await loaded(page);
  await ask("send", {body: "newest", age: 0});
  await see(page, ".legend", "INFO 4");
  assert.equal((await bodies(page)).length, 3);
  await page.locator("summary.log").last().click();
  await see(page, "summary.log", "newest");
  await press(page, "Following");
  assert.equal(setting(page, "follow"), null);
};

exports.longTrace = async (page, {trace}) => {
  const picked = async (name) => {
    await see(page, '[aria-selected="true"]', name);
    await see(card(page, "Details"), "h2", name);
    await see(card(page, "Details"), "h3", "Attributes");
    assert.ok((await page.getByRole("treeitem").count()) < 100);
  };
  await turnTo(page, "Traces");
  await search(page, trace);
  await see(page, ".heading", "10,000 spans");
  await picked("step 50.7");

  await page.getByRole("tree").focus();
  await type(page, "End");
  await picked("step 98.99");
  await type(page, "ArrowLeft", "ArrowLeft", "Home", "End");
  await picked("job 98");

  // Browsers ignore a page that changes its address this often, as a key that is held down would.
  await type(page, "Home");
  await page.getByRole("tree").evaluate((tree) => {
    for (let i = 0; i < 250; i++) tree.dispatchEvent(new KeyboardEvent("keydown", {key: "ArrowDown"}));
  });
  await picked("step 2.46");
  await after(page, page.reload());
  await picked("step 2.46");
  await press(page, "Next failure");
  await see(card(page, "Details"), ".error", "the disk is full");
};

/** Does an action while the next request to a route is held back, and returns that. */
async function holding(page, route, action) {
  const held = Promise.withResolvers();
  await page.route((url) => url.pathname.endsWith(route), held.resolve, {times: 1});
  await action();
  return held.promise;
}

exports.states = async (page, {ask, photograph}) => {
  const results = card(page, "Results");
  await visit(page, "view=logs&from=2020-01-01&to=2020-01-02");
  await see(results, ".state", "There are no logs in this time range.");
  await follow(page, "Look at the last");
  await see(results, "p", "These are the newest 100.");
  await press(page, "Show more");
  assert.equal((await bodies(page)).length, 500);
  assert.equal(await focused(page), "more");

  await search(page, "answ");
  await see(results, ".state", "write *part* for a part");
  await search(page, '"no answer');
  await see(results, "[role=alert]", "is not closed");
  await visit(page, "view=traces&trace=ffffffffffffffff");
  await see(page, "main [role=alert]", "The lake does not have it");

  // A view that is left while it loads must change neither the next one nor its address.
  await turnTo(page, "Traces");
  await holding(page, "/api/logs", () => page.getByRole("link", {name: "POST /orders"}).first().click());
  await see(page, "[role=status]", "Loading…");
  await turnTo(page, "Logs");
  assert.equal(new URL(page.url()).search, "?view=logs");

  await ask("stop");
  await press(page, "Refresh");
  await see(results, "[role=alert]", "Check that lakehouse serve is running.");
  await ask("start", ["--max-rows", "100"]);
  await after(page, results.getByRole("button", {name: "Try again"}).click());
  await see(results, "[role=alert]", /--max-rows; ask for less/);
  await photograph();
  await ask("stop");
  await ask("start", []);
  await after(page, results.getByRole("button", {name: "Try again"}).click());
  assert.equal((await bodies(page)).length, 100);
};

exports.signingIn = async (page, {token, password, logsToken, photograph}) => {
  async function signIn(secret, user = "") {
    await page.getByLabel("Token or password").fill(secret);
    await page.getByLabel("User").fill(user);
    await page.keyboard.press("Enter");
  }
  const signedIn = (name) => after(page, page.getByRole("button", {name: `Sign out ${name}`}).waitFor());
  await visit(page, "view=logs&from=6h");
  await signIn("wrong");
  await see(page, "main [role=alert]", "does not know that");
  await photograph();

  await signIn(token);
  await signedIn("payments");
  assert.deepEqual(new Set(await page.locator(".log .service").allTextContents()), new Set(["payment"]));
  await after(page, page.reload());
  await turnTo(page, "Services");
  assert.deepEqual(await column(card(page, "Services"), 1), ["payment"]);
  await turnTo(page, "Traces");
  await follow(page, "payment: charge card");
  assert.ok(!(await page.locator("main").textContent()).includes("checkout"));
  assert.ok(!page.url().includes(token));

  await press(page, "Sign out");
  assert.equal(await page.evaluate(() => sessionStorage.length), 0);
  await signIn(password, "ada");
  await signedIn("on-call");
  await see(page, ".heading", "checkout: POST /orders");

  await press(page, "Sign out");
  await signIn(logsToken);
  await signedIn("support");
  for (const view of ["Services", "Traces", "Metrics"]) {
    await turnTo(page, view);
    await see(page, "main [role=alert]", "Try another view");
  }
  await turnTo(page, "Logs");
  assert.equal((await bodies(page)).length, 100);
};

exports.markup = async (page, {markup, photograph}) => {
  async function showsAsText(name, ...selectors) {
    for (const selector of selectors) await see(page, selector, markup);
    assert.equal(await page.locator("main :is(img, b)").count(), 0);
    assert.match(await page.title(), /Lakehouse$/);
    await photograph(`markup-${name}`);
  }
  await loaded(page);
  await showsAsText("services", "li.error", "td", ".node");
  await follow(page, markup, card(page, "Services"));
  await showsAsText("service", "h2", "td");
  await turnTo(page, "Traces");
  await card(page, "In common").locator(".alike summary").first().click();
  await showsAsText("traces", "td code");
  await follow(page, "plain: call");
  await showsAsText("trace", ".label", ".details h2", ".details .error", ".details h3", ".details dt", ".details dd");
  await follow(page, "Its 1 log");
  await showsAsText("logs", ".level", ".service", ".body", ".opened > pre", "dt", "dd", ".values summary");
  await follow(page, markup, page.locator(".pairs > div").filter({hasText: /^note/}));
  assert.equal((await bodies(page)).length, 1);
  await follow(page, "Patterns");
  await see(page, "td code", "<img src=");
  await showsAsText("patterns");
  await turnTo(page, "Metrics");
  await showsAsText("metrics", "td");
  await search(page, "failing");
  await showsAsText("series", "td");
};
