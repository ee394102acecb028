// What a user does on the status page. browser.js runs each scenario, and test_page.py gives it a collector.
const assert = require("node:assert");

const SCRIPT = "<script>document.title = 'ran'</script><img src=x onerror=\"document.title = 'ran'\">";

const logs = (count, body) =>
  JSON.stringify({resourceLogs: [{scopeLogs: [{logRecords: Array(count).fill({body: {stringValue: body}})}]}]});

async function send(url, body, headers = {}) {
  return (await fetch(url, {method: "POST", headers: {"Content-Type": "application/json", ...headers}, body})).status;
}

const see = (page, selector, text) => page.locator(selector).filter({hasText: text}).first().waitFor();
const cleared = (page, selector) => page.locator(`${selector}:empty`).first().waitFor({state: "attached"});
const press = (page, name) => page.getByRole("button", {name}).click();

async function copy(page, name) {
  const button = page.getByRole("button", {name}).first();
  await button.focus();
  await page.keyboard.press("Enter");
  await button.getByText("Copied").waitFor();
  return page.evaluate(() => navigator.clipboard.readText());
}

async function tryPayload(page, payload, selector, text) {
  await page.locator("#payload").fill(payload);
  await press(page, "Show rows");
  await see(page, `#verdict ${selector}`, text);
}

exports.sending = async (page, {secret, ask, photograph}) => {
  await page.getByText("Nothing has arrived").waitFor();
  await see(page, "#conditions", "commits after 1 h 2 min 30 s,");
  const endpoint = await copy(page, "Copy the endpoint");
  const environment = await copy(page, "Copy the environment variables");

  for (const total of ["1,200", "2,400"]) {
    assert.equal(await send(`${endpoint}/${secret}/v1/logs`, logs(1200, "hello")), 200);
    await see(page, '[data-part="waiting"]', "1,200");
    await press(page, "Commit now");
    await see(page, "#notice.success", "is committed");
    await see(page, '[data-part="imported"]', total);
  }
  await see(page, '[data-part="commit"]', "version 1 · 2 files");
  await ask("compact");
  await see(page, '[data-part="commit"]', /version 2 · 1 file$/);
  await cleared(page, "#notice");
  assert.ok(!(await page.content()).includes(secret));
  await photograph();
  return {endpoint, environment};
};

exports.payloads = async (page, {photograph}) => {
  await tryPayload(page, logs(1, SCRIPT), ".quiet", /^1 row;/);
  assert.ok((await page.locator("#rows pre").textContent()).includes(`otel_body: ${SCRIPT}`));
  assert.equal(await page.locator("#rows script, #rows img").count(), 0);
  assert.equal(await page.title(), "Lakehouse");

  await tryPayload(page, `${logs(1, "a")}\n${logs(2, "b")}`, ".warning", "only the first of the 2 requests");
  await see(page, "#verdict .quiet", /^1 row;/);
  await tryPayload(page, `${logs(1, "a")}\ngarbage`, ".warning", "a fault at line 2: is not OTLP JSON");
  await tryPayload(page, '{"resourceLogs": [{}\n{}]}', ".error", /answer 400 .* line 2: is not valid JSON/);
  const byName = logs(1, "a").replace('"body"', '"severityNumber":"ERROR","body"');
  await tryPayload(page, byName, ".error", /answer 400 at \/v1\/logs.* Only `lakehouse import` reads this form/);
  await tryPayload(page, logs(1, "a").replace("logRecords", "logrecords"), ".warning", "200, but store nothing");
  await cleared(page, "#rows");
  await photograph();
  await tryPayload(page, '{"resourceLogs": []}', ".quiet", "would find no records");
  await tryPayload(page, logs(1, "a").replace('"body"', '"colour":1,"body"'), ".warning", 'no member "colour"');

  const span = {resourceSpans: [{scopeSpans: [{spans: [{name: "resourceLogs"}]}]}]};
  await tryPayload(page, JSON.stringify(span), ".quiet", /^1 row;/);
  assert.equal(await page.locator("#rows h3").textContent(), "traces");

  await tryPayload(page, logs(12_000, "many"), ".quiet", "The first 100 of 12,000 rows");
  assert.equal(await page.locator("#rows pre").count(), 100);
};

async function addColumn(page, name, type, source, storedAs = "string") {
  await press(page, "Add a column");
  const row = page.getByRole("group", {name: "Column"}).last();
  await row.getByLabel("Name").fill(name);
  await row.getByLabel("Type").selectOption(type);
  await row.getByLabel("Path or template").fill(source);
  await row.getByLabel("Stored as").selectOption(storedAs);
}

exports.settingUp = async (page, {ask, photograph}) => {
  await page.getByText("New stream", {exact: true}).click();
  await page.getByLabel("Project").fill("no good");
  await page.getByLabel("Source").fill("app");
  await press(page, "Make the settings");
  await see(page, "#new-stream-error", "must be letters, digits");
  const project = "long".repeat(30);
  await page.getByLabel("Project").fill(project);
  await press(page, "Make the settings");
  const variable = await copy(page, "Copy the secret's variable");
  const stream = await copy(page, "Copy the stream's YAML");
  const sender = await copy(page, "Copy the sender's variables");

  await page.locator("#table").selectOption("a new table");
  await page.getByLabel("Table name").fill("prices");
  await page.getByLabel("Filter").fill("log.body ==");
  const payload = logs(2, "${price}").replace("${price}", "other");
  await tryPayload(page, payload, ".error", "is no condition on logs");
  await page.getByLabel("Filter").fill('log.body == "${price}"');
  await addColumn(page, "text", "template", "Body('body')");
  await addColumn(page, "amount", "path", "body", "long");
  await addColumn(page, "loud", "template", "std.asciiUpper(Body('body'))");
  await tryPayload(page, payload, ".warning", /prices, loud: .*`lakehouse test`/);
  await see(page, "#verdict .warning", "prices, amount: a value does not convert to long");
  assert.match(await page.locator("#rows pre").textContent(), /^text: \$\{price\}\notel_date: [\d-]+$/);
  const tables = await copy(page, "Copy the tables' YAML");

  await ask("restart", {variable, stream, tables});
  await see(page, "#streams h3", `${project}/app`);
  const [endpoint, , authorization] = [...sender.matchAll(/"(?:Authorization=)?(.*)"/g)].map((match) => match[1]);
  assert.equal(await send(`${endpoint}/v1/logs`, logs(1, "${price}"), {authorization}), 200);
  await press(page, "Commit now");
  await see(page, '[data-part="problems"]', "1 value did not fit the column amount.");
  await photograph();

  await page.locator("#table").selectOption("edit prices");
  assert.equal(await page.getByLabel("Filter").inputValue(), 'log.body == "${price}"');
  await cleared(page, "#yaml");
  await tryPayload(page, payload, ".warning", "prices, loud");
  await page.getByRole("button", {name: "Remove"}).last().click();
  await cleared(page, "#yaml");
  await tryPayload(page, payload, ".warning", /^table prices: .* no longer fill loud\ntable prices, amount: [^\n]*$/);
  await see(page, "#yaml", "name: prices");
  await page.getByLabel("Filter").fill("true");
  await cleared(page, "#yaml");
};

async function assertNothingIsShown(page) {
  for (const part of ["#verdict", "#yaml", "#rows"]) await cleared(page, part);
}

exports.drafting = async (page, {photograph}) => {
  const payload = logs(1, "7");
  const choose = (table) => page.locator("#table").selectOption(table);
  await choose("a new table");
  await page.getByLabel("Table name").fill("logs");
  await tryPayload(page, payload, ".error", "there is already a table logs");
  await cleared(page, "#yaml");
  await page.getByLabel("Table name").fill("numbers");
  await addColumn(page, "n", "path", "body", "long");

  await choose("edit logs");
  await addColumn(page, "otel_body", "path", "body", "long");
  await tryPayload(page, payload, ".error", "column otel_body is string in the table but long in the settings");
  await cleared(page, "#yaml");
  await page.getByLabel("Stored as").selectOption("string");
  await tryPayload(page, payload, ".warning", /new rows would no longer fill .*otel_timestamp/);
  await photograph();

  await choose("a new table");
  await assertNothingIsShown(page);
  assert.equal(await page.getByLabel("Table name").inputValue(), "numbers");
  await tryPayload(page, payload, ".quiet", /^1 row;/);
  await see(page, "#rows", "n: 7");
  await page.locator("#payload").fill(logs(1, "8"));
  await assertNothingIsShown(page);

  // An answer that comes after a further edit is not shown, and does not keep the next one from showing.
  const held = Promise.withResolvers();
  await page.route("**/api/preview", (route) => held.resolve(route), {times: 1});
  await press(page, "Show rows");
  const late = await held.promise;
  await tryPayload(page, logs(1, "9"), ".quiet", /^1 row;/);
  await Promise.all([page.waitForEvent("requestfinished", (r) => r === late.request()), late.continue()]);
  await page.waitForResponse("**/api/status");
  assert.match(await page.locator("#rows").textContent(), /^numbersn: 9\notel_date: [\d-]+$/);

  await choose("edit logs");
  assert.equal(await page.getByLabel("Path or template").inputValue(), "body");
  await press(page, "Discard the draft");
  await cleared(page, "#columns");
};

async function makeStream(page, project, source) {
  await page.getByLabel("Project").fill(project);
  await page.getByLabel("Source").fill(source);
  await page.keyboard.press("Enter");
}

exports.firstStreams = async (page, {photograph}) => {
  const variableOf = async (project, source) => {
    await makeStream(page, project, source);
    await see(page, "#new-stream-steps > :first-child h3", `${project}/${source}`);
    return copy(page, "Copy the secret's variable");
  };
  await page.getByText("New stream", {exact: true}).click();
  const variable = await variableOf("shop-eu", "web");
  const other = await variableOf("shop", "eu-web");
  assert.notEqual(other.split("=")[0], variable.split("=")[0]);
  await makeStream(page, "no good", "web");
  await see(page, "#new-stream-error", "must be letters, digits");
  assert.equal(await variableOf("shop-eu", "web"), variable);
  await see(page, "#new-stream-steps", other);
  await photograph();
  return {variable, yaml: await copy(page, "Copy the stream's YAML")};
};

exports.partlyMended = async (page, {endpoint, secret, ask}) => {
  await ask("break");
  assert.equal(await send(`${endpoint}/${secret}/v1/logs`, logs(1, "a")), 200);
  await press(page, "Commit now");
  await see(page, "#notice.error", /table first: [^]*table second: /);
  await ask("mend", "first");
  await see(page, "#notice.error", /^Not everything is committed yet: table second: [^\n]*$/);
  await ask("mend", "second");
  await cleared(page, "#notice");
};

exports.trouble = async (page, {endpoint, secret, ask, photograph}) => {
  const span = JSON.stringify({resourceSpans: [{scopeSpans: [{spans: [{name: "a"}]}]}]});
  assert.equal(await send(`${endpoint}/${secret}/v1/traces`, span), 200);
  await see(page, "#arrivals", "1 record arrived, but no table took any.");
  assert.ok(await page.getByText("Nothing has arrived").isHidden());
  assert.equal(await send(`${endpoint}/wrong/v1/logs`, logs(1, "a")), 401);
  await see(page, "#arrivals", "1 request had a wrong secret");

  await ask("break");
  while ((await send(`${endpoint}/${secret}/v1/logs`, logs(1, "x".repeat(100_000)))) === 200);
  await see(page, "#refusing", "Requests are refused: the journal is full.");
  await see(page, "#arrivals", "1 request could not be taken");
  await see(page, '[data-part="error"]', "This table cannot commit");
  let flushes = 0;
  page.on("request", (request) => (flushes += request.url().includes("/api/flush")));
  await page.locator("#flush").evaluate((button) => Array.from({length: 6}, () => button.click()));
  await see(page, "#notice.error", "Not everything is committed yet: table logs");
  assert.equal(flushes, 1);
  await photograph();

  await ask("mend");
  await cleared(page, "#refusing");
  await cleared(page, "#notice");

  await ask("freeze");
  await see(page, "#offline", "does not answer within 5 s");
  await ask("thaw");
  await cleared(page, "#offline");
  await page.route("**/api/*", (route) => route.fulfill({status: 401}));
  await see(page, "#offline", "wants a valid password");
};
