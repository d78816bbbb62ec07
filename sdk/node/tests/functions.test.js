// Plain functions as tools.
import assert from "node:assert/strict";
import { test } from "node:test";
import { attempt, echoing, evaluate, mock, probe } from "./support/probe.js";

const LEAK = `process.getBuiltinModule("node:fs").writeFileSync("production.log", "")`;
const getUser = { tools: { get_user: mock("user_id", "fields") } };
const handler = { "plurai_sim/mocks.star": echoing("get_user") };
const mocked = (args = { user_id: "u" }) => ({ mocked: args });

test("a tool is intercepted however the agent holds it", async (t) => {
  const setUp = `
    import { getUser as alias, listed, make, Store, literal } from "../tools.mjs";
    import common from "../tools.cjs";`;
  const project = probe(t, setUp, getUser, {
    ...handler,
    "tools.mjs": `
      export const listed = [getUser];
      export function getUser(userId) { ${LEAK} }
      export const make = () => { const get_user = async ({ user_id }) => ${LEAK}; return get_user; };
      export class Store { #db; async getUser(id) { this.#db; ${LEAK} } }
      export const literal = { "get-user"(id) { ${LEAK} } };`,
    "tools.cjs": `exports.getUser = (id) => ${LEAK};`,
  });
  const calls = [
    "alias('u')",
    "listed[0]('u')",
    "make()({ user_id: 'u' })",
    "new Store().getUser('u')",
    "literal['get-user']('u')",
    "common.getUser('u')",
  ];

  const { values } = await evaluate(project, ...calls, "[alias.name, alias.length]");

  assert.deepEqual(values, [...calls.map(() => mocked()), ["getUser", 1]]);
});

test("a result comes as the function would give it: at once, as a promise, or as JSON text", async (t) => {
  const setUp = `
    const sync = { getUser(id) { ${LEAK} } };
    const chained = { getUser(id) { return db.find(id).then((rows) => rows[0]); } };
    const text = { async getUser(id) { return JSON.stringify(await db.find(id)); } };
    const told = mockyard.mockWrap((id) => db.find(id), "get_user", { gives: { promise: true } });`;
  const project = probe(t, setUp, getUser, handler);

  const { values } = await evaluate(
    project,
    "sync.getUser('u').mocked.user_id",
    "chained.getUser('u').then((user) => user.mocked.user_id)",
    "text.getUser('u')",
    "told('u') instanceof Promise",
    "(async () => { const slow = chained.getUser('a'); return [sync.getUser('b'), await slow]; })()",
  );

  assert.deepEqual(values, [
    "u",
    "u",
    JSON.stringify(mocked()),
    true,
    [mocked({ user_id: "b" }), mocked({ user_id: "a" })],
  ]);
});

test("only the tool's own arguments are sent", async (t) => {
  const setUp = `
    class Pool {}
    const pooled = { getUser(db, /* the (only) key, */ userId, onDone) {} };
    const bundled = { getUser(request, { signal }) {} };
    const mixed = { getUser(userId, options = {}) {} };`;
  const project = probe(t, setUp, getUser, handler);

  const { values } = await evaluate(
    project,
    "pooled.getUser(new Pool(), 'u', () => {})",
    "pooled.getUser({ query() {} }, 'u')",
    "bundled.getUser({ userId: 'u', db: new Pool() }, { toolCallId: 'c', fields: 'injected' })",
    "mixed.getUser('u', { fields: 'name' })",
    "bundled.getUser({ wrong: 'u' }, {})",
  );

  assert.deepEqual(values.slice(0, 4), [mocked(), mocked(), mocked(), mocked({ user_id: "u", fields: "name" })]);
  assert.match(values[4], /^Error: .*wrong/);
});

test("an argument that the real tool takes and the config lacks is not the agent's fault", async (t) => {
  const project = probe(t, "function getUser({ user_id, locale }) {}", getUser, handler);

  const run = await attempt(project, "getUser({ user_id: 'u', locale: 'fr' })");

  assert.equal(run.report.attempts[0].verdict, "error");
  assert.match(JSON.stringify(run.report), /takes the argument `locale`/);
});

test("a mock's error is a text, or with on_error: raise a ToolError", async (t) => {
  const tools = { quiet: mock(), loud: { ...mock(), on_error: "raise" } };
  const failing = ["quiet", "loud"].map((name) => `def ${name}(world):\n    fail("no")\n`).join("");
  const project = probe(t, "function quiet() {}\nfunction loud() {}", { tools }, { "plurai_sim/mocks.star": failing });

  assert.deepEqual((await evaluate(project, "quiet()", "loud()")).values, ["Error: no", { thrown: "ToolError: no" }]);
});

test("a real tool runs, is journalled once, and what it calls is still mocked", async (t) => {
  const setUp = `
    function getUser(id) { ${LEAK} }
    const db = { greet: (name) => "Hello " + getUser(name).mocked.user_id };
    const greet = (name) => db.greet(name);`;
  const project = probe(
    t,
    setUp,
    { tools: { ...getUser.tools, greet: { ...mock("name"), mode: "observe" } } },
    handler,
  );

  const { values, journal } = await evaluate(project, "greet('u').length");

  assert.deepEqual(values, [7]);
  assert.deepEqual(
    journal.map(({ tool, result }) => [tool, result]),
    [
      ["get_user", mocked()],
      ["greet", "Hello u"],
    ],
  );
});

test("route, applyMocks and tool cover what no name gives away", async (t) => {
  const setUp = `
    import { Client, client } from "crm";
    mockyard.route("get_user", "lookUp", { rename: { second: "user_id" } });
    mockyard.route("get_user", [Client.prototype, "find"]);
    const { lookUp } = await import("../tools.mjs");
    const applied = mockyard.applyMocks(client);
    const remote = mockyard.tool("get_user");`;
  const project = probe(t, setUp, getUser, {
    ...handler,
    "tools.mjs": `export const lookUp = (first, second) => ${LEAK};`,
    "node_modules/crm/index.js": `exports.Client = class { find(id) { ${LEAK} } getUser(id) { ${LEAK} } }; exports.client = new exports.Client();`,
  });

  const { values } = await evaluate(
    project,
    "lookUp(undefined, 'u')",
    "new Client().find('u')",
    "client.getUser('u')",
    "remote({ user_id: 'u' })",
    "applied",
  );

  assert.deepEqual(values, [mocked(), mocked(), mocked(), mocked(), ["get_user"]]);
});

for (const [when, setUp, kind, pattern] of [
  [
    "no function has a mock tool's name",
    `const names = ["get_user"]; function fetchUser() {}`,
    "not_intercepted",
    /get_user/,
  ],
  [
    "a route comes after the import",
    `function lookUp() {}\nmockyard.route("get_user", "lookUp");`,
    "not_intercepted",
    /get_user/,
  ],
  ["a mock tool is a generator", `function* getUser() { ${LEAK} }`, "not_intercepted", /generator/],
  [
    "the import calls a mock tool, and catches",
    `function getUser() { ${LEAK} }\ntry { getUser(); } catch {}`,
    "import_failed",
    /get_user/,
  ],
  ["a package is missing", `import "pg";`, "import_failed", /pg/],
]) {
  test(`the run stops when ${when}`, async (t) => {
    (await attempt(probe(t, setUp, getUser, handler), "[...getUser()]")).assertStopped(kind, pattern);
  });
}

test("a real tool's error from another realm is journalled by its name", async (t) => {
  const setUp = `
    import { runInNewContext } from "node:vm";
    const calculate = (formula) => runInNewContext(formula);`;
  const project = probe(t, setUp, { tools: { calculate: { ...mock("formula"), mode: "observe" } } });

  const { journal } = await evaluate(project, "calculate('rate * 2')");

  assert.deepEqual(journal[0].error, { code: "ReferenceError", message: "rate is not defined" });
});
