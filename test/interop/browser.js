// Runs one scenario of page.js in Chromium for test_page.py, and prints what it returns.
const assert = require("node:assert");
const readline = require("node:readline");
const {chromium} = require("playwright-core");
const scenarios = require("./page.js");

const [executablePath, scenario, given] = process.argv.slice(2);
const {address, screenshots, ...rest} = JSON.parse(given);
const input = readline.createInterface({input: process.stdin});
const answers = input[Symbol.asyncIterator]();

/** Has the test do something to the collector, and waits until it has. */
async function ask(action, argument = null) {
  console.log(JSON.stringify({action, argument}));
  await answers.next();
}

async function photograph(page) {
  for (const colorScheme of ["light", "dark"]) {
    for (const width of [1200, 375]) {
      await page.emulateMedia({colorScheme});
      await page.setViewportSize({width, height: 800});
      await page.screenshot({path: `${screenshots}/${scenario}-${colorScheme}-${width}.png`, fullPage: true});
      const fits = await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth);
      assert.ok(fits, `it scrolls sideways at ${width}`);
    }
  }
  await page.setViewportSize({width: 1200, height: 800});
}

async function main() {
  const args = ["--disable-background-networking", "--disable-component-update", "--disable-quic"];
  const browser = await chromium.launch({executablePath, args});
  try {
    const page = await (await browser.newContext({permissions: ["clipboard-read", "clipboard-write"]})).newPage();
    const faults = [];
    page.on("request", (request) => request.url().startsWith(address) || faults.push(request.url()));
    page.on("pageerror", (error) => faults.push(error.message));
    await page.goto(address);
    const result = await scenarios[scenario](page, {...rest, ask, photograph: () => photograph(page)});
    assert.deepEqual(faults, []);
    console.log(JSON.stringify({result}));
  } finally {
    input.close();
    await browser.close();
  }
}

main();
