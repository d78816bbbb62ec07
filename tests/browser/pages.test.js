import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { it } from "node:test";
import { PASSWORD, callTool, follow, inChromium, invite, makeToken, open, press, tab } from "./support/browser.js";
import { inspector } from "./support/inspect.js";
import { billing } from "./support/project.js";
import { serve } from "./support/service.js";

const WITH_SCRIPTS = { javaScriptEnabled: true };
const REDIRECTS = ["/", "/oidc/start", "/oidc/callback"];

/** The patterns of the router's GET routes, so that a new page cannot be left out. */
function pageRoutes() {
  const source = readFileSync(new URL("../../web/src/lib.rs", import.meta.url), "utf8");
  const prefixes = { workspace: "/w/{workspace}", environment: "/w/{workspace}/environments/{env_id}" };
  return [...source.matchAll(/\.route\((?:&(\w+)\()?"([^"]*)"\)?, get\((?!asset)/g)]
    .map(([, prefix, path]) => (prefixes[prefix] ?? "") + path)
    .filter((route) => !REDIRECTS.includes(route))
    .map((route) => new RegExp(`^${route.replaceAll(/\{\w+\}/g, "[^/]+")}$`));
}

inChromium("every page", () => {
  it("is accessible, fits and keeps to the policy, in light and dark, on a desktop and a phone", async (t) => {
    const service = await serve(t, { MOCKYARD_OPEN_SIGN_UP: "true" });
    const page = await open(t, service.origin, WITH_SCRIPTS);
    const { problems, inspect } = inspector(page);
    const seen = [];
    const look = () => {
      seen.push(new URL(page.url()).pathname);
      return inspect();
    };
    async function visit(path, status = 200) {
      assert.equal((await page.goto(new URL(path, service.origin).href)).status(), status, path);
      await look();
    }

    for (const path of ["/sign-in", "/sign-up", service.invitation_url]) await visit(path);
    await page.getByLabel("Email").fill("owner@example.com");
    await page.getByLabel("Choose a password").fill(PASSWORD);
    await press(page, "Join");
    await look();
    const home = page.url();

    const project = billing(service);
    const { env_id } = await project.deploy();
    const baseline = await project.replay();
    project.replace("mocks.star", "invoice is not paid", "pay it first");
    await project.deploy();
    const run = await project.replay((text) => text.replaceAll("inv_7", "inv_6"));

    for (const path of ["/account", `/authorize?hash=${"0".repeat(64)}`]) await visit(path);
    await visit(`${home}/runs/run_unknown`, 404);
    for (const path of ["", "/runs", "/usage", "/audit", "/sets/corpora"]) await visit(home + path);
    await follow(page.getByRole("rowheader"), /./);
    await visit(`${page.url()}?q=refund`);
    for (const kind of ["scenario-sets", "eval-sets"]) {
      await page.goto(`${home}/sets/${kind}`);
      await follow(page.getByRole("rowheader"), /./);
      await look();
    }
    await visit(`${home}/members`);
    await invite(page, "viewer");
    await inspect();
    await follow(page, "Tokens");
    await makeToken(page, "nightly");
    await look();

    for (const path of ["", "/map", "/runs", "/revisions"]) await visit(`${home}/environments/${env_id}${path}`);
    await press(page, "Compare");
    await look();
    await tab(page, "Playground");
    await press(page, "Open a session");
    await callTool(page, "refund_invoice", { invoice_id: "inv_7" });
    await callTool(page, "refund_invoice", { invoice_id: "inv_7" });
    await look();
    await tab(page, "Playground");
    await look();

    await visit(`${home}/runs/${run.run_id}/compare?baseline=${baseline.run_id}`);
    await visit(`${home}/runs/${baseline.run_id}`);
    await follow(page, "Trial 2: fail");
    await look();

    const routes = pageRoutes();
    const unvisited = routes.filter((route) => !seen.some((path) => route.test(path)));
    const unrouted = seen.filter((path) => !routes.some((route) => route.test(path)));
    assert.deepEqual({ problems, unvisited, unrouted }, { problems: [], unvisited: [], unrouted: [] });
  });

  it("would be caught with a nameless button, too wide a line or an inline style", async (t) => {
    const page = await open(t, (await serve(t)).origin, WITH_SCRIPTS);
    const { problems, inspect } = inspector(page);
    await page.locator("main").evaluate((main) => {
      main.innerHTML = `<button></button><p style="color: red">Red</p><p id="wide">Wide</p>`;
      main.querySelector("#wide").style.width = "600px";
    });
    await inspect();
    for (const expected of [/button-name/, /375 px: it is \d+ px wide/, /inline style/]) {
      assert.match(problems.join("\n"), expected);
    }
  });
});
