// Runs one scenario of a script in Chromium for browser.py, and prints what it returns.
// It fails if the page throws, loads anything from elsewhere, or breaks its content security policy.
const assert = require("node:assert");
const readline = require("node:readline");
const {chromium} = require("playwright-core");

const [executablePath, script, scenario, given] = process.argv.slice(2);
const scenarios = require(`./${script}`);
const {address, screenshots, timezoneId, ...rest} = JSON.parse(given);
const input = readline.createInterface({input: process.stdin});
const answers = input[Symbol.asyncIterator]();

/** Has the test do something to the server, and waits until it has. */
async function ask(action, argument = null) {
  console.log(JSON.stringify({action, argument}));
  await answers.next();
}

async function photograph(page, name) {
  for (const colorScheme of ["light", "dark"]) {
    for (const width of [1200, 375]) {
      await page.emulateMedia({colorScheme});
      await page.setViewportSize({width, height: 800});
      await page.screenshot({path: `${screenshots}/${name}-${colorScheme}-${width}.png`, fullPage: true});
      const fits = await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth);
      assert.ok(fits, `${name} scrolls sideways at ${width}`);
    }
  }
  await page.setViewportSize({width: 1200, height: 800});
}

async function main() {
  const args = ["--disable-background-networking", "--disable-component-update", "--disable-quic"];
  const browser = await chromium.launch({executablePath, args});
  try {
    const context = await browser.newContext({permissions: ["clipboard-read", "clipboard-write"], timezoneId});
    const page = await context.newPage();
    const faults = [];
    page.on("request", (request) => request.url().startsWith(address) || faults.push(request.url()));
    page.on("pageerror", (error) => faults.push(error.message));
    await page.exposeFunction("noteFault", (fault) => faults.push(fault));
    await page.addInitScript(() =>
      addEventListener("securitypolicyviolation", (event) => noteFault(`it breaks ${event.violatedDirective}`)),
    );
    await page.goto(address);
    const tools = {ask, photograph: (name = scenario) => photograph(page, name)};
    const result = await scenarios[scenario](page, {...rest, ...tools});
    assert.deepEqual(faults, []);
    console.log(JSON.stringify({result}));
  } finally {
    input.close();
    await browser.close();
  }
}

main();
