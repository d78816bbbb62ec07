import assert from "node:assert/strict";
import { it } from "node:test";
import { setTimeout } from "node:timers/promises";
import {
  PASSWORD, accept, confirm, follow, inChromium, invite, makeToken, navigate, open, pathOf, press, row, signIn, signOut,
  signedInAs, textOf,
} from "./support/browser.js";
import { folder, serve, start } from "./support/service.js";

const [OWNER, MEMBER] = ["owner@example.com", "member@example.com"];
/** What docs/teams.md promises. */
const REVOCATION_MS = 2000;

async function owned(t) {
  const service = await serve(t);
  return { service, page: await accept(t, service.invitation_url, OWNER) };
}

inChromium("a team", () => {
  it("invites a member, who signs out and in, changes role and is removed", async (t) => {
    const { service, page: owner } = await owned(t);
    await follow(owner, "Members");
    const invitation = await invite(owner, "viewer");
    const member = await accept(t, invitation, MEMBER);
    const home = member.url();
    assert.equal(await textOf(member, "header .badge"), "viewer");
    assert.equal((await member.goto(`${home}/audit`)).status(), 403);

    await signOut(member);
    assert.equal(await signedInAs(member, service.origin), null);
    await member.goto(invitation);
    assert.match(await member.getByRole("alert").innerText(), /link/);
    await member.goto(`${home}/members`);
    await signIn(member, MEMBER, "not the password", 401);
    await signIn(member, MEMBER);
    assert.equal(member.url(), `${home}/members`);

    await follow(owner, "Members");
    await owner.getByLabel(`Role of ${MEMBER}`).selectOption("owner");
    await press(row(owner, MEMBER), "Save");
    await member.reload();
    await follow(member, "Audit");
    assert.match(await member.locator("tbody tr").first().innerText(), /owner@example\.com[^]*member@example\.com/);

    await confirm(row(owner, MEMBER), "Remove");
    assert.equal((await member.goto(home)).status(), 404);
  });

  it("shows a token once, and revokes it", async (t) => {
    const { service, page } = await owned(t);
    await follow(page, "Tokens");
    const token = await makeToken(page, "nightly");
    const identity = () => service.request("/api/v1/workspace", { token });
    assert.equal((await (await identity()).json()).role, "runner");
    await follow(page, "Tokens");
    assert.ok(!(await page.content()).includes(token));
    await confirm(row(page, "nightly"), "Revoke");
    assert.equal(await row(page, "nightly").count(), 0);
    await setTimeout(REVOCATION_MS);
    assert.equal((await identity()).status, 401);
  });

  it("approves the command line's login, which logout revokes", async (t) => {
    const { service, page } = await owned(t);
    const [home, tokens] = [folder(), `${page.url()}/tokens`];
    const run = (command) => start(t, home, [command]).ended;
    await signOut(page);
    const login = start(t, home, ["login", service.origin, "--no-browser"]);
    const [, code, url] = await login.says("stderr", /the code (\S+):\s+(\S+)\n/);
    await page.goto(url);
    await signIn(page, OWNER);
    assert.equal(await textOf(page, "strong"), code);
    assert.notEqual((await run("whoami")).code, 0);
    await press(page, /^Approve for .*, as owner$/);
    assert.equal((await login.ended).code, 0);
    assert.match((await run("whoami")).stdout, new RegExp(`${code}.*: owner of`));
    await page.goto(tokens);
    assert.equal(await row(page, code).count(), 1);

    assert.equal((await run("logout")).code, 0);
    assert.notEqual((await run("whoami")).code, 0);
    await page.reload();
    assert.equal(await row(page, code).count(), 0);
  });

  it("signs in and gets about by keyboard alone", async (t) => {
    const { service, page: joined } = await owned(t);
    const page = await open(t, service.origin);
    const { keyboard } = page;
    const focused = page.locator(":focus");
    await page.locator("[name=email]:focus").waitFor();
    await keyboard.type(OWNER);
    await keyboard.press("Tab");
    await keyboard.type(PASSWORD);
    await navigate(page, () => keyboard.press("Enter"));
    assert.equal(page.url(), joined.url());

    await keyboard.press("Tab");
    assert.equal(await focused.innerText(), "Skip to the content");
    const { x, y } = await focused.boundingBox();
    assert.ok(x >= 0 && y >= 0, "the skip link is off the screen while it has the focus");
    for (let presses = 0; presses < 20 && (await focused.innerText()) !== "Members"; presses++) {
      await keyboard.press("Tab");
    }
    await navigate(page, () => keyboard.press("Enter"));
    assert.equal(pathOf(page), `${pathOf(joined)}/members`);
  });
});
