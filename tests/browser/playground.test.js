import assert from "node:assert/strict";
import { it } from "node:test";
import { callTool, confirm, follow, inChromium, open, press, row, signedInAs, tab, textOf } from "./support/browser.js";
import { demo } from "./support/service.js";

inChromium("the demo", () => {
  it("has a link that signs in once", async (t) => {
    const { dashboard_url, origin } = await demo(t);
    assert.equal(await signedInAs(await open(t, dashboard_url), origin), "demo@example.com");
    const late = await open(t, dashboard_url);
    assert.match(await late.getByRole("alert").innerText(), /link/);
    assert.equal(await signedInAs(late, origin), null);
  });

  it("shows the environment's URL, and what each tool reads and writes", async (t) => {
    const service = await demo(t);
    const page = await open(t, service.dashboard_url);
    await follow(page, "billing");
    assert.equal(await page.getByRole("definition").first().innerText(), service.url);
    await tab(page, "Mocking map");
    const cells = (tool) => page.locator(`tr:has(th code:text-is("${tool}")) td`).allInnerTexts();
    assert.deepEqual((await cells("list_invoices")).slice(2), ["invoice", ""]);
    const [mode, answeredBy, , writes] = await cells("refund_invoice");
    assert.deepEqual([mode, answeredBy.split(" ")[0], writes], ["mock", "handler", "invoice, user"]);
    assert.match(await page.getByRole("img", { name: "The tools" }).textContent(), /refund_invoice[^]*4 records/);
  });

  it("shows a call's effect in the playground, and forks from it", async (t) => {
    const page = await open(t, (await demo(t)).dashboard_url);
    await follow(page, "billing");
    await tab(page, "Playground");
    await press(page, "Open a session");
    const [original, id] = [page.url(), await page.locator("main > p code").first().innerText()];
    const refund = (invoice_id) => callTool(page, "refund_invoice", { invoice_id });

    const first = await refund("inv_7");
    assert.deepEqual(await row(first, "status").getByRole("cell").allInnerTexts(), ['"paid"', '"refunded"']);
    await refund("inv_6");
    await press(page.locator("#call-1"), "Fork from here");
    assert.ok(!page.url().includes(id));
    assert.match(await (await refund("inv_7")).innerText(), /invoice is not paid[^]*No change to the world/);
    assert.match(await row(await refund("inv_6"), "balance").innerText(), /1200[^]*2400/);

    await page.goto(original);
    assert.equal(await page.getByRole("article").count(), 2);
    await confirm(page, "Delete the session");
    assert.match(await textOf(page), /Live sessions/);
    assert.equal(await row(page, id).count(), 0);
  });

  it("leads from a run's grid to the call that failed an attempt", async (t) => {
    const page = await open(t, (await demo(t)).dashboard_url);
    await follow(page, "Runs");
    await follow(page, /^run_/);
    assert.match(await row(page, "billed-twice").innerText(), /flaky\s+3\/4/);
    await follow(row(page, "billed-twice"), "Trial 2: fail");
    assert.equal(await textOf(page, "h1"), "billed-twice, trial 2 fail");
    assert.match(await textOf(page), /I was billed twice in January/);
    assert.match(await textOf(page, "section.blamed"), /inv_6/);
    assert.match(await textOf(page, "article.blamed"), /refund_invoice[^]*inv_6/);
  });
});
