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

exports.payloads = async (page) => {
  await tryPayload(page, logs(1, SCRIPT), ".quiet", /^1 row;/);
  assert.ok((await page.locator("#rows pre").textContent()).includes(`otel_body: ${SCRIPT}`));
  assert.equal(await page.locator("#rows script, #rows img").count(), 0);
  assert.equal(await page.title(), "Lakehouse");

  await tryPayload(page, `${logs(1, "a")}\n${logs(2, "b")}`, ".quiet", /^3 rows;/);
  await tryPayload(page, `${logs(1, "a")}\ngarbage`, ".error", "cannot be read at line 2: is not OTLP JSON");
  await see(page, "#verdict", "1 row from before that line");
  await tryPayload(page, '{"resourceLogs": [{}\n{}]}', ".error", "line 2: is not valid JSON");
  await tryPayload(page, '{"resourceLogs": []}', ".quiet", "The payload holds no records.");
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
  await see(page, "#new-stream-steps .error", "must be letters, digits");
  const project = "long".repeat(30);
  await page.getByLabel("Project").fill(project);
  await press(page, "Make the settings");
  const variable = await copy(page, "Copy the secret's variable");
  const stream = await copy(page, "Copy the stream's YAML");
  const sender = await copy(page, "Copy the sender's variables");

  await page.locator("#table").selectOption("a new table");
  await page.getByLabel("Table name").fill("prices");
  await page.getByLabel("Filter").fill("log.body ==");
  const payload = logs(1, "${price}") + logs(1, "other");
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
  await tryPayload(page, payload, ".warning", /^table prices, amount: [^\n]*$/);
  await see(page, "#yaml", "name: prices");
  await page.getByLabel("Filter").fill("true");
  await cleared(page, "#yaml");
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
