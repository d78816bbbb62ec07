// Loading what TypeScript and bundlers accept, and stubs.
import assert from "node:assert/strict";
import { test } from "node:test";
import { attempt, echoing, evaluate, mock, probe } from "./support/probe.js";

test("import and require find what a TypeScript project expects", async (t) => {
  const setUp = `import { found } from "../src/main.ts";\nimport "../src/barrel.ts";\nimport required from "../legacy.cjs";`;
  const project = probe(
    t,
    setUp,
    { tools: { get_user: mock("user_id") } },
    {
      "plurai_sim/mocks.star": echoing("get_user"),
      "package.json": {},
      "tsconfig.json": `{ "extends": ["@tsconfig/absent", "./config/base"], /* "a", */ "include": ["src/**/*"], }`,
      "config/base.json": {
        compilerOptions: { baseUrl: "../src", paths: { "~/*": ["absent/*", "lib/*"], "~/one": ["two"] } },
      },
      "src/main.ts": `
      import { basename } from "path";
      import bare from "./lib/one";
      import js from "./lib/one.js";
      import index from "./lib";
      import longest from "~/one";
      import aliased from "~/index";
      import based from "two";
      import settings, { port } from "./settings.json";
      import attributed from "../src/settings.json" with { type: "json" };
      import old from "./old.cjs";
      const own: string[] = [basename(__dirname), basename(__filename), require("./old.cts").kind];
      export const found = [bare, js, index, longest, aliased, based, settings.port, port, attributed.port, old.kind, ...own, require.main === module];`,
      "src/lib/one.ts": `export default "one" as string;`,
      "src/lib/index.ts": `export default "index" as string;`,
      "src/two.ts": `export default "two" as string;`,
      "src/settings.json": { port: 80 },
      "src/old.cts": `enum Kind { Old = "old" }\nmodule.exports = { kind: Kind.Old };`,
      "src/barrel.ts": `export { getUser } from "./users";`,
      "src/users.ts": `export function getUser(id: string): never { throw new Error(id); }`,
      "legacy.cjs": `module.exports = { ...require("./src/barrel"), sdk: require("mockyard") };`,
    },
  );

  const { values } = await evaluate(project, "found", "required.getUser('u')", "required.sdk.tool === mockyard.tool");

  const found = ["one", "one", "index", "two", "index", "two", 80, 80, 80, "old", "src", "main.ts", "old", false];
  assert.deepEqual(values, [found, { mocked: { user_id: "u" } }, true]);
});

test("TypeScript in a CommonJS package imports CommonJS libraries as its compiler would", async (t) => {
  const project = probe(
    t,
    `import { found } from "../main.ts";`,
    {},
    {
      "package.json": {},
      "node_modules/dynamic/index.js": `module.exports = Object.assign(() => "called", { a: "a", b: "b" });`,
      "node_modules/compiled/index.js": `exports.__esModule = true; exports.default = "default"; exports.named = "named";`,
      "barrel.ts": `export * from "compiled";`,
      "main.ts": `
      import call, { a as first } from "dynamic";
      import * as all from "dynamic";
      import compiled from "compiled";
      import { named } from "./barrel";
      export const found = [call(), first, all.b, compiled, named];`,
    },
  );

  assert.deepEqual((await evaluate(project, "found")).values, [["called", "a", "b", "default", "named"]]);
});

test("what a required ES module imports is intercepted", async (t) => {
  const project = probe(
    t,
    `import agent from "../agent.cjs";`,
    { tools: { get_user: mock("user_id") } },
    {
      "plurai_sim/mocks.star": echoing("get_user"),
      "agent.cjs": `module.exports = require("./barrel.mjs");`,
      "barrel.mjs": `export * from "./users.mjs";`,
      "users.mjs": `export const getUser = () => "real";`,
    },
  );

  assert.deepEqual((await evaluate(project, "agent.getUser('u')")).values, [{ mocked: { user_id: "u" } }]);
});

test("a required file is intercepted whatever its ending, and whoever reads it", async (t) => {
  const real = `exports.getUser = (id) => "real";`;
  const project = probe(
    t,
    `import agent from "../agent.cjs";`,
    { tools: { get_user: mock("user_id") } },
    {
      "plurai_sim/mocks.star": echoing("get_user"),
      "users.service": real,
      "users.js": real,
      "agent.cjs": `
      const named = require("./users.service");
      require.extensions[".js"] = (module, file) => module._compile(require("node:fs").readFileSync(file, "utf8"), file);
      module.exports = [named, require("./users.js")];`,
    },
  );

  const { values } = await evaluate(project, "agent[0].getUser('u')", "agent[1].getUser('u')");

  assert.deepEqual(values, Array(2).fill({ mocked: { user_id: "u" } }));
});

test("a CommonJS module keeps the names that it exports beside a tool", async (t) => {
  const project = probe(
    t,
    `import { get_user, helper, more } from "../tools.cjs";`,
    { tools: { get_user: mock("user_id") } },
    {
      "plurai_sim/mocks.star": echoing("get_user"),
      "more.cjs": `exports.more = 2;`,
      "tools.cjs": `
      const lookUp = (id) => "real", helper = 1;
      module.exports = { get_user: lookUp, helper, ...require("./more.cjs") }; // no line break`,
    },
  );

  const { values } = await evaluate(project, "[get_user('u'), helper, more]");

  assert.deepEqual(values, [[{ mocked: { user_id: "u" } }, 1, 2]]);
});

test("require finds a package's TypeScript entry, which may import types and still be CommonJS", async (t) => {
  const project = probe(
    t,
    `import found from "../main.cjs";`,
    {},
    {
      "packages/shop/package.json": { name: "shop", main: "src/index" },
      "packages/shop/src/index.ts": `import type { Port } from "net";\nmodule.exports = { port: 80 as Port };`,
      "main.cjs": `module.exports = require("./packages/shop");`,
    },
  );

  assert.deepEqual((await evaluate(project, "found")).values, [{ port: 80 }]);
});

test("require has the same endings, aliases, JSON and stubs as import", async (t) => {
  const project = probe(
    t,
    `import found, { Pool } from "../main.cjs";\nimport { Pool as Imported } from "pg";`,
    { stubs: { modules: ["pg", "node:child_process"] } },
    {
      "tsconfig.json": { compilerOptions: { paths: { "~/*": ["./lib/*"] } } },
      "lib/index.ts": `enum Kind { Folder = "folder" }\nmodule.exports = Kind.Folder;`,
      "lib/view.tsx": `export const view = <b />;`,
      "node_modules/react/package.json": { exports: { "./jsx-runtime": "./runtime.js" } },
      "node_modules/react/runtime.js": `exports.jsx = (tag) => tag;`,
      "settings.json": { port: 80 },
      "main.cjs": `
      exports.Pool = require(require.resolve("pg")).Pool;
      exports.all = [require("./lib"), require("~/view").view, require("./settings"), String(require("node:child_process"))];`,
    },
  );

  const { values } = await evaluate(project, "found.all", "[String(Pool), Pool === Imported]");

  assert.deepEqual(values, [
    ["folder", "b", { port: 80 }, "stub"],
    ["stub", true],
  ]);
});

test("the agent's own loader hooks go beside the SDK's", async (t) => {
  const setUp = `
    import { register, registerHooks } from "node:module";
    const renaming = (from, to) => "(name, context, next) => next(name === '" + from + "' ? '" + to + "' : name, context)";
    registerHooks({ resolve: eval(renaming("paths", "node:path")) });
    register("data:text/javascript,export const resolve = " + encodeURIComponent(renaming("system", "node:os")));
    const { found } = await import("../agent.mts");`;
  const project = probe(
    t,
    setUp,
    { tools: { get_user: mock("user_id") } },
    {
      "plurai_sim/mocks.star": echoing("get_user"),
      "agent.mts": `
      import { sep } from "paths";
      import { EOL } from "system";
      import users from "./barrel.cjs";
      export const found = () => [sep, EOL, users.getUser("u")];`,
      "barrel.cjs": `module.exports = require("./users");`,
      "users.ts": `exports.getUser = (id: string) => id;`,
    },
  );

  assert.deepEqual((await evaluate(project, "found()")).values, [["/", "\n", { mocked: { user_id: "u" } }]]);
});

test("a TypeScript agent may declare with `using`", async (t) => {
  const agent = `
    export const steps: string[] = [];
    {
      await using connection: AsyncDisposable = { [Symbol.asyncDispose]: async () => void steps.push("closed") };
      steps.push(typeof connection);
    }`;
  const project = probe(t, `import { steps } from "../agent.mts";`, {}, { "agent.mts": agent });

  assert.deepEqual((await evaluate(project, "steps")).values, [["object", "closed"]]);
});

test("an error names its line in the TypeScript", async (t) => {
  const thrower = `interface Unused {\n  a: string;\n}\n\nthrow new RangeError("too far" as string);\n`;
  for (const [source, pattern] of [
    [thrower, /RangeError: too far.*agent\.ts:5/],
    ["\nconst a: = 1;\n", /agent\.ts:2/],
  ]) {
    (await attempt(probe(t, `import "../agent.ts";`, {}, { "agent.ts": source }))).assertStopped(
      "import_failed",
      pattern,
    );
  }
});

test("an older Node is refused by its version", async (t) => {
  const pretence = `Object.defineProperty(process.versions, "node", { value: "24.9.0" });`;
  const project = probe(t, "", {}, { "old.cjs": pretence });
  project.env.NODE_OPTIONS = `--require ${project.root}/old.cjs`;

  const { report } = await attempt(project);

  assert.match(report.findings[0].message, /Node 24\.9\.0 is too old/);
});

test("stubs stand in for packages, files, variables and the environment, and their use is reported", async (t) => {
  const stubs = {
    modules: ["pg", "stripe", "unused", "src/queue.ts"],
    attributes: ["src/pay.ts:client", "src/mail.cjs:send"],
    env: { DATABASE_URL: "stub://", NEVER_READ: "x" },
  };
  const setUp = `
    import pg, { Pool } from "pg";
    import * as hooks from "stripe/webhooks";
    import "unused";
    import { enqueue } from "../src/queue";
    import { charge } from "../src/pay.ts";
    import mail from "../src/mail.cjs";
    import { execFileSync } from "node:child_process";
    const pool = new Pool();
    class Accounts extends pg.Client { own() { return "own"; } }
    const verify = () => hooks.verify();`;
  const project = probe(
    t,
    setUp,
    { stubs },
    {
      "src/queue.ts": `throw new Error("connected");`,
      "src/pay.ts": `const client = { charge(): never { throw new Error("charged"); } };\nexport const charge = () => void client.charge();`,
      "src/mail.cjs": `require("pg").connect();\nexports.send = () => { throw new Error("sent"); };`,
    },
  );

  const { values, run } = await evaluate(
    project,
    "(async () => [...(await pool.query('SELECT 1')).rows])()",
    "[new Accounts().own(), `${new Accounts().connect()}`]",
    "(verify(), enqueue(), charge(), mail.send(), 'quiet')",
    "process.env.DATABASE_URL",
    "(process.env.ADDED = 'y', execFileSync(process.execPath, ['-p', 'process.env.NEVER_READ + process.env.ADDED']).toString())",
  );

  assert.deepEqual(values, [[], ["own", "stub"], "quiet", "stub://", "xy\n"]);
  const reported = run.findings("stub_used").join();
  const all = [...stubs.modules, ...stubs.attributes, ...Object.keys(stubs.env)];
  assert.deepEqual(
    all.filter((stub) => !reported.includes(stub)),
    ["unused", "NEVER_READ"],
  );
});

test("a misspelt stub stops the run", async (t) => {
  for (const stubs of [
    { attributes: ["pay.mjs:clinet"] },
    { attributes: ["absent.mjs:client"] },
    { modules: ["./absent"] },
  ]) {
    const project = probe(t, `import "../pay.mjs";`, { stubs }, { "pay.mjs": "export const client = {};" });
    (await attempt(project)).assertStopped("invalid_harness", /replaces nothing/);
  }
});
