import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

const { chromium } = createRequire(import.meta.url)("playwright-core");
const [executablePath, url, token] = process.argv.slice(2);
const MARKUP = "<img src=x onerror=alert(1)>";

const browser = await chromium.launch({ executablePath, args: ["--disable-quic", "--disable-gpu"] });
const page = await browser.newPage({ viewport: { width: 1360, height: 1000 } });
page.setDefaultTimeout(90_000);
const faults = [];
page.on("pageerror", (error) => faults.push(error.message));
page.on("console", (message) => message.text().includes("Content Security") && faults.push(message.text()));
page.on("request", (request) => request.url().includes(url) || faults.push(`asked for ${request.url()}`));

const editor = page.getByRole("textbox", { name: "Job" });
const press = (name) => page.getByRole("button", { name, exact: true }).click();
const sees = (text) => page.getByText(text).first().waitFor();
const picture = (name) =>
  process.env.HBULK_SCREENSHOTS &&
  page.screenshot({ path: `${process.env.HBULK_SCREENSHOTS}/${name}.png`, fullPage: true });

async function drop(zone, name, content) {
  const dataTransfer = await page.evaluateHandle(
    ([name, bytes]) => {
      const transfer = new DataTransfer();
      transfer.items.add(new File([new Uint8Array(bytes)], name));
      return transfer;
    },
    [name, [...content]],
  );
  await page.getByText(zone).dispatchEvent("drop", { dataTransfer });
}

async function signIn() {
  await page.goto(url);
  await page.getByLabel("Token").fill("wrong");
  await press("Sign in");
  await sees("not valid");
  await picture("sign-in");
  await page.getByLabel("Token").fill(token);
  await press("Sign in");
}

async function markupStaysText() {
  await page.getByLabel("Name").fill("marked");
  await editor.fill(`# </textarea>${MARKUP}\n${readFileSync("marked.toml")}`);
  await drop("Drop in a mapper", "mapper.wasm", readFileSync("mapper.wasm"));
  await press("Create");
  await drop("Drop in a data file", `${MARKUP}.csv`, Buffer.from(`id,v\n${MARKUP},${MARKUP}\n,${MARKUP}\n`));
  await page.getByRole("option", { name: MARKUP }).waitFor({ state: "attached" });
  await press("Preview");
  await sees("An import would stop");
  assert.equal(await page.getByRole("cell", { name: MARKUP, exact: true }).count(), 2);
  assert.match(await page.locator("details pre").textContent(), /<img src=x/);
  await press("Import");
  await sees("The table is unchanged");
  assert.match(await page.getByRole("alert").textContent(), /<img src=x/);
  assert.equal(await page.locator("main img").count(), 0);
  await picture("failed");
}

async function editAndGoBack() {
  const job = readFileSync("bank.toml", "utf8");
  await page.getByRole("link", { name: "New" }).click();
  await page.getByLabel("Name").fill("transfers");
  await editor.fill(job.replace('key = "id"', 'key = "lower(id"'));
  await press("Create");
  await sees("job.toml:");
  await picture("new");
  await editor.fill(job);
  await press("Create");
  await page.getByRole("heading", { name: "transfers" }).waitFor();

  await editor.fill(job.replace('key = "id"', 'key = "code"'));
  await press("Import");
  await sees("Save the job first");
  await press("Save version");
  await page.getByLabel("Version").selectOption({ index: 1 });
  await press("Use this version");
  await page.getByRole("button", { name: "Use this version" }).waitFor({ state: "hidden" });
  await page.reload();
  assert.equal(await editor.inputValue(), job);
}

async function previewAndImport() {
  await page.getByLabel("Drop in a data file").setInputFiles("transfers.csv");
  await page.getByRole("option", { name: "transfers.csv" }).waitFor({ state: "attached" });
  await page.getByLabel("Bad records allowed").fill("10");
  await press("Preview");
  await sees("Tried all 20,002 records: 2 bad");
  await picture("preview");

  await press("Import");
  await sees(/Reading and mapping|Writing HFiles|Creating the table|Handing files/);
  await picture("running");
  await sees("Bytes per region");
  const counts = await page.locator(".counts dd").allTextContents();
  assert.deepEqual(counts.slice(0, 7), ["20,002", "20,000", "2", "0", "0", "20,000", "240,000"]);
  assert.equal(await page.locator(".chart .bar").count(), 6);
  await sees("expected 13 fields, found 14");
  await picture("finished");
  const [download] = await Promise.all([page.waitForEvent("download"), page.getByText(/ records\.csv ·/).click()]);
  assert.match(readFileSync(await download.path(), "utf8"), /^short,record\n.*,one more\n$/);
}

try {
  await signIn();
  await markupStaysText();
  await editAndGoBack();
  await previewAndImport();
  await page.emulateMedia({ colorScheme: "dark" });
  await page.setViewportSize({ width: 420, height: 800 });
  await picture("dark-and-narrow");
  await press("Sign out");
  await page.getByLabel("Token").waitFor();
  assert.equal(await page.evaluate(() => sessionStorage.length), 0);
} finally {
  await picture("last");
  await browser.close();
  assert.deepEqual(faults, []);
}
