// Drives the status page for test_page.py, and prints what it copied.
const assert = require("node:assert");
const {chromium} = require("playwright-core");

const [executablePath, address, secret, screenshots] = process.argv.slice(2);
const SCRIPT = "<script>document.title = 'ran'</script><img src=x onerror=\"document.title = 'ran'\">";

const logs = (count, body) =>
  JSON.stringify({resourceLogs: [{scopeLogs: [{logRecords: Array(count).fill({body: {stringValue: body}})}]}]});

async function copy(page, name) {
  const button = page.getByRole("button", {name});
  await button.focus();
  await page.keyboard.press("Enter");
  await button.getByText("Copied").waitFor();
  return page.evaluate(() => navigator.clipboard.readText());
}

async function drive(page) {
  await page.goto(address);
  await page.getByText("Nothing has arrived").waitFor();
  const endpoint = await copy(page, "Copy the endpoint");
  const environment = await copy(page, "Copy the environment variables");

  const request = {method: "POST", headers: {"Content-Type": "application/json"}, body: logs(1200, "hello")};
  const answer = await fetch(`${endpoint}/${secret}/v1/logs`, request);
  assert.equal(answer.status, 200);
  const figure = (name) => page.locator("#tables article").first().locator(`[data-part="${name}"]`);
  await figure("waiting").getByText("1,200").waitFor();
  await page.getByRole("button", {name: "Commit now"}).click();
  await figure("imported").getByText("1,200").waitFor();
  assert.equal(await figure("waiting").textContent(), "0");

  await page.locator("#payload").fill(logs(1, SCRIPT));
  await page.getByRole("button", {name: "Show rows"}).click();
  assert.ok((await page.locator("#rows pre").textContent()).includes(`otel_body: ${SCRIPT}`));
  assert.equal(await page.locator("#rows script, #rows img").count(), 0);
  assert.equal(await page.title(), "Lakehouse");
  assert.ok(!(await page.content()).includes(secret));
  return {endpoint, environment};
}

async function photograph(page) {
  for (const colorScheme of ["light", "dark"]) {
    for (const width of [1200, 375]) {
      await page.emulateMedia({colorScheme});
      await page.setViewportSize({width, height: 800});
      const fits = await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth);
      assert.ok(fits, `it scrolls sideways at ${width}`);
      await page.screenshot({path: `${screenshots}/${colorScheme}-${width}.png`, fullPage: true});
    }
  }
}

async function main() {
  const args = ["--disable-background-networking", "--disable-component-update", "--disable-quic"];
  const browser = await chromium.launch({executablePath, args});
  try {
    const page = await (await browser.newContext({permissions: ["clipboard-read", "clipboard-write"]})).newPage();
    const faults = [];
    page.on("request", (request) => request.url().startsWith(address) || faults.push(request.url()));
    page.on("pageerror", (error) => faults.push(error.message));
    const seen = await drive(page);
    await photograph(page);
    assert.deepEqual(faults, []);
    console.log(JSON.stringify(seen));
  } finally {
    await browser.close();
  }
}

main();
