import assert from "node:assert/strict";
import { it } from "node:test";
import { accept, confirm, follow, inChromium, press, row, tab, textOf } from "./support/browser.js";
import { billing } from "./support/project.js";
import { serve } from "./support/service.js";

async function deployed(t) {
  const service = await serve(t);
  const project = billing(service);
  const deployment = await project.deploy();
  const page = await accept(t, service.invitation_url, "owner@example.com");
  await follow(page, "billing");
  return { service, project, deployment, page };
}

inChromium("an environment", () => {
  it("is compared with its last revision, rolled back, stopped and redeployed", async (t) => {
    const { service, project, deployment, page } = await deployed(t);
    const openSession = () => service.request(`${deployment.url}sessions`, { body: {} });
    async function refusal() {
      const { id } = await (await openSession()).json();
      const body = { invoice_id: "inv_8" };
      const reply = await service.request(`${deployment.url}sessions/${id}/tools/refund_invoice`, { body });
      return (await reply.json()).error.message;
    }

    project.replace("mocks.star", "invoice is not paid", "pay it first");
    await project.deploy();
    assert.equal(await refusal(), "pay it first");
    await tab(page, "Revisions");
    await press(page, "Compare");
    assert.equal(await textOf(page, "h2"), "mocks.star");
    assert.match(await textOf(page, "pre"), /-\s+fail\("invoice is not paid"\)\s+\+\s+fail\("pay it first"\)/);

    await tab(page, "Overview");
    await confirm(page, "Roll back");
    assert.match(await row(page, "in force").innerText(), new RegExp(`^3\\s+${deployment.revision.slice(0, 7)}`));
    assert.equal(await refusal(), "invoice is not paid");

    await confirm(page, "Stop");
    assert.equal(await textOf(page, "h1"), "billing stopped");
    assert.match((await (await openSession()).json()).error.code, /stopped/);

    await press(page, "Redeploy");
    assert.equal(await textOf(page, "h1"), "billing running");
    assert.equal(await refusal(), "invoice is not paid");
  });

  it("charts two runs, and shows which scenario got worse", async (t) => {
    const { project, page } = await deployed(t);
    await project.replay();
    const worse = await project.replay((text) => text.replaceAll("inv_7", "inv_6"));
    await tab(page, "Runs");
    assert.equal(await page.locator("svg circle").count(), 2);
    await follow(page, worse.run_id);
    await press(page, "Compare");
    assert.match(await row(page, "billed-twice").innerText(), /3\/4\s+0\/4\s+(worse|regressed)/);
    assert.equal(await row(page, "refund-times-out").count(), 0);
  });

  it("has a corpus that can be searched", async (t) => {
    const { page } = await deployed(t);
    await follow(page.locator("dt:text-is('Corpus') + dd"), /./);
    const search = async (words) => {
      await page.getByLabel("Words").fill(words);
      await press(page, "Search");
    };
    await search("how long do refunds take");
    assert.match(await textOf(page, "article"), /^refunds\.md[^]*within five days/);
    await search("giraffe");
    assert.equal(await textOf(page, ".empty"), "Nothing matches.");
  });
});
