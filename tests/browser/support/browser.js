// Chromium, and what a person does in it.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { after, before, describe } from "node:test";
import { chromium } from "playwright-core";

export const PASSWORD = "a long enough password";
// Chromium otherwise renders its own toolbar as pages, for each context, which nearly doubles the cost of one.
// The switch replaces Playwright's own list, from which the last comes.
const UNUSED = "WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI,WebUIReloadButton,PaintHolding";
const SWITCHES = ["--disable-gpu", "--disable-quic", `--disable-features=${UNUSED}`];
let browser;

/** A `describe` whose tests share one Chromium. */
export function inChromium(name, tests) {
  describe(name, () => {
    before(async () => {
      const candidates = process.env.PATH.split(delimiter).map((directory) => join(directory, "chromium"));
      const executablePath = candidates.find(existsSync);
      assert.ok(executablePath, "chromium is not on PATH");
      browser = await chromium.launch({ executablePath, args: SWITCHES });
    });
    after(() => browser?.close());
    tests();
  });
}

/** A page with cookies of its own, and no JavaScript unless `options` allows it. */
export async function open(t, url, options = {}) {
  const context = await browser.newContext({ javaScriptEnabled: false, ...options });
  t.after(() => context.close());
  context.setDefaultTimeout(20_000);
  const page = await context.newPage();
  await page.goto(url);
  return page;
}

/** Does `action`, waits for the page that it leads to, and checks that page's status. */
export async function navigate(page, action, status = 200) {
  const [response] = await Promise.all([page.waitForNavigation(), action()]);
  if (response.status() !== status) {
    assert.fail(`${response.url()} answered ${response.status()}, not ${status}: ${await page.innerText("body")}`);
  }
}

const pageOf = (scope) => scope.page?.() ?? scope;

function activate(scope, role, name, status) {
  const target = scope.getByRole(role, { name, exact: true }).first();
  return navigate(pageOf(scope), () => target.click(), status);
}

export const follow = (scope, name, status) => activate(scope, "link", name, status);
export const press = (scope, name, status) => activate(scope, "button", name, status);
export const tab = (page, name) => follow(page.getByRole("navigation", { name: "Environment" }), name);
export const row = (page, text) => page.getByRole("row").filter({ hasText: text });
export const textOf = (page, selector = "main") => page.locator(selector).innerText();
export const pathOf = (page) => new URL(page.url()).pathname;

/** For the buttons that ask first. */
export async function confirm(scope, name, status) {
  await scope.getByText(`${name}…`).click();
  await press(scope, name, status);
}

export async function accept(t, invitation, email) {
  const page = await open(t, invitation);
  await page.getByLabel("Email").fill(email);
  await page.getByLabel("Choose a password").fill(PASSWORD);
  await press(page, "Join");
  return page;
}

export async function signIn(page, email, password = PASSWORD, status = 200) {
  await page.getByLabel("Email").fill(email);
  await page.getByLabel("Password").fill(password);
  await press(page, "Sign in", status);
}

export async function signOut(page) {
  await page.goto(new URL("/account", page.url()).href);
  await press(page, "Sign out");
}

/** Who the header says is signed in, or null if the dashboard asks for a sign-in. */
export async function signedInAs(page, origin) {
  await page.goto(origin);
  return pathOf(page) === "/sign-in" ? null : textOf(page, "header a.last");
}

/** From the Members page. Gives the link. */
export async function invite(page, role) {
  const form = page.locator("form[action$='/invitations']");
  await form.getByRole("combobox").selectOption(role);
  await press(form, "Make a link");
  return textOf(page, "[role=status] pre");
}

/** From the Tokens page. Gives the secret. */
export async function makeToken(page, name) {
  await page.getByLabel("Name").fill(name);
  await press(page, "Make a token");
  return textOf(page, "[role=status] pre");
}

/** From a session's page. Gives the call's place in the timeline. */
export async function callTool(page, tool, args) {
  await page.locator("select[name=tool]").selectOption(tool);
  await press(page, "Choose");
  for (const [name, value] of Object.entries(args)) {
    await page.getByRole("textbox", { name }).fill(value);
  }
  await press(page, "Call");
  return page.getByRole("article").first();
}
