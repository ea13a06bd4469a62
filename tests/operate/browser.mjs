// Uses the page in headless Chromium: `node browser.mjs SCENARIO URL TOKEN`.
// With SCREENSHOTS set to a folder, it saves what it sees there.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { chromium } from "../../target/browser/node_modules/playwright-core/index.mjs";

const [scenario, url, token] = process.argv.slice(2);
const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
const complaints = [];

async function open(address, options = {}) {
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 }, ...options });
  page.on("pageerror", (error) => complaints.push(error.stack));
  page.on("dialog", (dialog) => complaints.push(`a script opened a dialog: ${dialog.message()}`));
  page.on(
    "console",
    (line) => line.type() === "error" && !/status of 40[01]/.test(line.text()) && complaints.push(line.text()),
  );
  page.on("request", (request) => request.url().startsWith(url) || complaints.push(`it fetched ${request.url()}`));
  await page.goto(address);
  return page;
}

const region = (page, name) => page.getByRole("region", { name, exact: true });
const sees = (where, text) => where.getByText(text).first().waitFor();
const press = (where, name) => where.getByRole("button", { name, exact: true }).first().click();
const confirm = async (page, name) => {
  await press(page.getByRole("dialog"), name);
  await page.getByRole("dialog").waitFor({ state: "detached" });
};
const visit = async (page, name) => {
  await page.getByRole("navigation").getByRole("link").click();
  await region(page, "overview").getByRole("link", { name }).click();
  await sees(page.locator("h1"), name);
};

const scenarios = {
  /** On the `slow_bolt` example. */
  async slow() {
    const looks = {
      light: {},
      dark: { colorScheme: "dark" },
      narrow: { viewport: { width: 390, height: 844 } },
    };
    for (const [name, look] of Object.entries(looks)) {
      const page = await open(`${url}#token=${token}`, look);
      await sees(region(page, "verdict"), "geocode is the bottleneck");
      await sees(region(page, "verdict"), "hold back validate");
      assert.equal(await page.locator(".node.named .name").textContent(), "geocode");
      assert.equal(await page.locator(".node").count(), 6);
      assert.equal(await region(page, "charts").locator("canvas").count(), 3);
      await sees(region(page, "cores"), "Unpinned");
      await sees(region(page, "watermarks"), "takings");
      await sees(region(page, "mishaps"), "the price is not positive");
      await press(region(page, "tap"), "default");
      await sees(region(page, "tap"), "region");
      assert.ok(!page.url().includes(token), "the token stays in the address");
      assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), `${name} overflows`);
      if (process.env.SCREENSHOTS) {
        await page.evaluate(() => scrollTo(0, 0));
        await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}-first.png` });
        await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}.png`, fullPage: true });
      }
      await page.close();
    }

    const page = await open(url);
    await sees(region(page, "mishaps"), "may quote tuples");
    await page.locator(".node", { hasText: "takings" }).click();
    await sees(region(page, "skew"), "× the mean");
    await press(page, "Unlock");
    await page.getByLabel("Token").fill("wrong");
    await press(page.getByRole("dialog"), "Unlock");
    await sees(page.getByRole("alert"), "the token is wrong");
    await page.getByLabel("Token").fill(token);
    await confirm(page, "Unlock");
    await press(page, "Deactivate");
    await sees(page, "INACTIVE");
    await press(page, "Activate");
    await press(page, "Rebalance");
    await page.getByLabel("geocode").last().fill("8");
    await confirm(page, "Rebalance");
    await sees(page, "15 tasks in 15 executors");
  },

  /** On a topology whose every name, error and tuple is markup. */
  async markup() {
    const page = await open(`${url}#token=${token}`);
    await sees(page.locator("h1"), "<img src=x onerror=alert(1)>");
    await sees(region(page, "mishaps"), "<script>alert(2)</script>");
    await sees(region(page, "settings"), "<i>");
    await page.locator(".node.spout").click();
    await sees(region(page, "tap"), "<marquee>");
    await press(region(page, "tap"), "default");
    await sees(region(page, "tap"), "<script>alert(2)</script>");
    await sees(region(page, "tap"), "9007199254740993");
    assert.equal(await page.locator("main :is(img, script, marquee)").count(), 0);
  },

  /** On a supervisor with `chain`, whose last bolt fails, a finished `batch` and a `loop`. */
  async overview() {
    const viewport = { width: 1280, height: 720 };
    const page = await open(`${url}#topology=gone`, { viewport });
    await sees(region(page, "missing"), "There is no topology gone");
    await sees(region(page, "overview").locator("tbody tr").first(), "last sets aside 100% of its tuples");

    await visit(page, "chain");
    await sees(page.locator(".node.named"), "FAILING");
    assert.equal(await page.locator(".node").count(), 18);
    const { x, y, width, height } = await page.locator(".node.named").boundingBox();
    assert.ok(x + width <= viewport.width && y + height <= viewport.height, "the named node is off screen");

    await visit(page, "batch");
    await sees(region(page, "verdict"), /^750$/);
    await sees(page.locator(".node", { hasText: "none" }), /^750$/);

    await visit(page, "loop");
    await sees(page.locator(".label.feedback"), "feedback");
    assert.equal(await page.locator(".wire.feedback").count(), 1);
  },

  /** On a supervisor with `orders` and `ticks`. */
  async two() {
    const page = await open(`${url}#token=${token}`);
    for (const [name, component] of [
      ["orders", "totals"],
      ["ticks", "none"],
    ]) {
      await visit(page, name);
      await sees(page.locator(".node", { hasText: component }), /^[1-9].*\/s$/);
      await sees(region(page, "checkpoints"), "On disk");
      await page.locator(".node.spout").click();
      await sees(region(page, "charts"), "There is none with checkpoints");
    }
    await press(region(page, "log"), "Show");
    await sees(region(page, "log"), "has started");
  },
};

try {
  await scenarios[scenario]();
} finally {
  await browser.close();
  assert.deepEqual(complaints, []);
}
