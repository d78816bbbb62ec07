import assert from "node:assert/strict";
import { it } from "node:test";
import { accept, follow, inChromium, open, pathOf, press, signedInAs, textOf } from "./support/browser.js";
import { serveWithProvider } from "./support/provider.js";

/** The provider takes any name, and gives it the address `<name>@example.com`. */
async function throughProvider(page, name, { link = "Use single sign-on", status } = {}) {
  await follow(page, link);
  await page.getByLabel("Name at the provider").fill(name);
  await press(page, "Continue", status);
}

inChromium("single sign-on", () => {
  it("admits a person with an invitation, and afterwards without", async (t) => {
    const { invitation_url, origin } = await serveWithProvider(t);
    const first = await open(t, invitation_url);
    await throughProvider(first, "owner");
    assert.equal(await textOf(first, "header .badge"), "owner");

    const later = await open(t, `${first.url()}/members`);
    await throughProvider(later, "owner");
    assert.equal(pathOf(later), `${pathOf(first)}/members`);
    assert.equal(await signedInAs(later, origin), "owner@example.com");
  });

  it("refuses a stranger while sign-up is closed", async (t) => {
    const { origin } = await serveWithProvider(t);
    const page = await open(t, origin);
    await throughProvider(page, "stranger", { status: 403 });
    assert.match(await page.getByRole("alert").innerText(), /invitation/);
    assert.equal(await signedInAs(page, origin), null);
  });

  it("does not take over a password account, but can be connected to it", async (t) => {
    const { invitation_url, origin } = await serveWithProvider(t);
    const owner = await accept(t, invitation_url, "owner@example.com");
    const early = await open(t, origin);
    await throughProvider(early, "owner", { status: 409 });
    assert.match(await early.getByRole("alert").innerText(), /Account page/);
    assert.equal(await signedInAs(early, origin), null);

    await follow(owner, "owner@example.com");
    await throughProvider(owner, "owner", { link: "Connect single sign-on" });
    assert.match(await textOf(owner), /It is connected/);
    const later = await open(t, origin);
    await throughProvider(later, "owner");
    assert.equal(await signedInAs(later, origin), "owner@example.com");
  });

  it("refuses a good code with a wrong state", async (t) => {
    const { invitation_url, origin, provider } = await serveWithProvider(t);
    let right;
    provider.once("authorization.success", (_, answer) => {
      right = answer.state;
      answer.state = "wrong";
    });
    const page = await open(t, invitation_url);
    await throughProvider(page, "owner", { status: 400 });
    assert.match(await page.getByRole("alert").innerText(), /did not start in this browser/);
    const callback = new URL(page.url());
    assert.equal(await signedInAs(page, origin), null);

    callback.searchParams.set("state", right);
    await page.goto(callback.href);
    assert.equal(await signedInAs(page, origin), "owner@example.com", "the state was the only thing wrong");
  });
});
