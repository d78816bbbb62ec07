// The client for users' own tests, against a real service.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { test } from "node:test";
import { promisify } from "node:util";
import { Environment, getSimulationContext, mockWrap, Session, ToolError, using } from "mockyard";
import { deployed } from "./support/service.js";

const O_1 = { order_id: "o_1" };

/** Passes requests on to the service, but treats the first ones as `mishaps` say. */
async function unreliable(t, session, token, mishaps) {
  const server = createServer(async (request, response) => {
    const mishap = mishaps.shift();
    if (mishap === "busy") return response.writeHead(503, { "Retry-After": "0" }).end();
    const { method, headers } = request;
    const reply = await fetch(session.url + request.url, { method, headers, body: await buffer(request) });
    if (mishap === "dropped") return request.socket.destroy();
    response.writeHead(reply.status).end(await reply.text());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close());
  return new Session(`http://127.0.0.1:${server.address().port}`, token);
}

test("sessions", async (t) => {
  const { project, url, token } = await deployed(t);
  const environment = new Environment(url, token);

  await t.test("are called, read, forked, moved on, reset and closed", async () => {
    const session = await environment.open({
      now: new Date("2027-01-01"),
      state: { order: { o_2: { status: "lost" } } },
    });
    assert.equal((await session.call("get_order", { order_id: "o_2" })).status, "lost");
    await session.call("cancel_order", O_1);
    await assert.rejects(session.call("get_order", { order_id: "o_9" }), {
      name: "ToolError",
      message: "no such order",
    });
    await session.observe("shipping_fee", { kilos: 0 }, new ToolError("light", "too light"));

    assert.deepEqual(await session.changes(), { order: { o_1: { ...O_1, status: "cancelled" } } });
    assert.equal((await session.state({ at: 1, type: "order" })).order.o_1.status, "placed");
    assert.deepEqual(
      (await session.journal()).map(({ error }) => error?.code),
      [undefined, undefined, "tool_error", "light"],
    );
    assert.deepEqual(await (await session.fork({ at: 1 })).changes(), {});
    assert.deepEqual(
      [await session.advance("1d"), await session.advance(60), await session.advance({ to: new Date("2028-01-01") })],
      ["2027-01-02T00:00:00Z", "2027-01-02T00:01:00Z", "2028-01-01T00:00:00Z"],
    );
    await session.reset();
    assert.deepEqual(await session.journal(), []);
    await session.close();
    await session.close();
    await assert.rejects(session.status(), { name: "ServiceError", code: "not_found", status: 404 });
  });

  await t.test("are closed at the end of an `await using` block", async () => {
    let kept;
    {
      await using session = await environment.open();
      kept = session;
      assert.equal((await kept.status()).seq, 0);
    }
    await assert.rejects(kept.status(), { code: "not_found" });
  });

  await t.test("with their own token can only call", async () => {
    const opened = await environment.open({ context: { user: "u" } });
    const session = new Session(opened.url, opened.token);
    assert.deepEqual([await opened.context(), await session.context()], [{ user: "u" }, {}]);
    assert.deepEqual(await session.tools(), await environment.tools());
    await assert.rejects(session.state(), { code: "forbidden" });
    await assert.rejects(session.call("shipping_fee", { kilos: NaN }), RangeError);
  });

  await t.test("notice a journal that has lost calls", async () => {
    const session = await environment.open();
    await session.call("get_order", O_1);
    await new Session(session.url, token).reset();
    await assert.rejects(session.call("get_order", O_1), { code: "session_lost" });
  });

  await t.test("send a call again so that it lands once, and never a span of time", async (t) => {
    const session = await environment.open({ now: "2027-01-01T00:00:00Z" });
    const mishaps = ["busy", "dropped", undefined, "dropped"];
    const flaky = await unreliable(t, session, token, mishaps);
    await flaky.call("cancel_order", O_1);
    await assert.rejects(flaky.advance(1), { code: "unreachable" });
    const { seq, now } = await session.status();
    assert.deepEqual([mishaps, seq, now], [[], 1, "2027-01-01T00:00:01Z"]);
  });

  await t.test("answer wrapped tools, each its own", async () => {
    const getOrder = mockWrap(async function getOrder(orderId) {
      assert.fail(`the real tool ran for ${orderId}`);
    });
    const statusIn = async (status) => {
      const session = await environment.open({ state: { order: { o_1: { status } } }, context: { status } });
      return using(session, async () => [(await getOrder("o_1")).status, getSimulationContext().status]);
    };
    assert.deepEqual((await Promise.all(["a", "b"].map(statusIn))).flat(), ["a", "a", "b", "b"]);
    await assert.rejects(async () => getOrder("o_1"), { name: "HarnessError" });
  });

  await t.test("are found from the project's folder", async () => {
    const cwd = join(project.root, "tests");
    mkdirSync(cwd);
    const printUrl = (env) =>
      promisify(execFile)(process.execPath, ["-p", `new (require("mockyard").Environment)().url`], { cwd, env });
    assert.equal((await printUrl(project.env)).stdout.trim(), url);
    assert.equal((await project.mockyard("env", "save", "staging")).code, 0);
    assert.equal((await printUrl(project.env)).stdout.trim(), url);
    await assert.rejects(printUrl({}), /MOCKYARD_URL is not set/);
  });
});
