import assert from "node:assert/strict";
import { it } from "node:test";
import { accept, callTool, follow, inChromium, makeToken, press, row, tab, textOf } from "./support/browser.js";
import { billing } from "./support/project.js";
import { listen, serve } from "./support/service.js";

const markup = (where) => `"></title></pre><marquee>${where}</marquee>&amp;`;
const inJson = (text) => JSON.stringify(text).slice(1, -1);

async function showsAsText(page, text, selector = "main") {
  const shown = await textOf(page, selector);
  assert.ok(shown.includes(text), `${page.url()} does not show ${text}: ${shown}`);
  assert.equal(await page.locator("marquee").count(), 0, page.url());
}

inChromium("what others wrote", () => {
  it("shows as text in names, tool results, scenario ids and transcripts", async (t) => {
    const service = await serve(t);
    const project = billing(service);
    project.replace("plurai.config.yaml", "project: billing", `project: ${JSON.stringify(markup("project"))}`);
    project.replace("scenarios.yaml", "billed-twice", JSON.stringify(markup("scenario")));
    project.replace("plurai.config.yaml", "first@example.com", JSON.stringify(markup("result")));
    await project.deploy();
    const { run_id } = await project.replay((text) =>
      text
        .replaceAll("billed-twice", inJson(markup("scenario")))
        .replaceAll("Yes, please.", inJson(markup("user")))
        .replaceAll("Done:", inJson(markup("agent"))),
    );

    const page = await accept(t, service.invitation_url, "owner@example.com");
    await showsAsText(page, markup("project"));
    await follow(page, markup("project"));
    await showsAsText(page, markup("project"), "h1");
    assert.ok((await page.title()).includes(markup("project")));

    await tab(page, "Playground");
    await page.getByLabel("Start from a scenario").fill(markup("scenario"));
    assert.equal(await page.locator("marquee").count(), 0);
    await press(page, "Open a session");
    await showsAsText(page, markup("scenario"));
    await callTool(page, "get_user_profile", { user_id: "u_1" });
    await showsAsText(page, inJson(markup("result")), "article");

    await tab(page, "Runs");
    await follow(page, run_id);
    await showsAsText(page, markup("scenario"), "table");
    await follow(row(page, "marquee"), "Trial 2: fail");
    for (const where of ["scenario", "user", "agent"]) await showsAsText(page, markup(where));

    await follow(page, "Tokens");
    await makeToken(page, markup("token"));
    await showsAsText(page, markup("token"), "table");
    await follow(page, "Audit");
    await showsAsText(page, markup("token"), "table");
  });

  it("is refused as a form from another origin, though it brings the cookie", async (t) => {
    const service = await serve(t);
    const page = await accept(t, service.invitation_url, "owner@example.com");
    const tokens = `${page.url()}/tokens`;
    const fields = Object.entries({ name: "foreign", role: "runner", env_id: "", expires_in: "7d" });
    const inputs = fields.map(([name, value]) => `<input name="${name}" value="${value}">`).join("");
    const other = await listen(t, (_, response) => {
      response.setHeader("content-type", "text/html");
      response.end(`<form method="post" action="${tokens}">${inputs}<button>Send</button></form>`);
    });

    await page.goto(other.origin);
    const [sent] = await Promise.all([page.waitForRequest(tokens), press(page, "Send", 403)]);
    assert.match(await sent.headerValue("cookie"), /mockyard/);
    assert.match(await page.getByRole("alert").innerText(), /not sent from this site/);
    await page.goto(tokens);
    await makeToken(page, "native");
    assert.deepEqual([await row(page, "native").count(), await row(page, "foreign").count()], [1, 0]);
  });
});
