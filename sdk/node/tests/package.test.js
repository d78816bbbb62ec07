// The tarball, as a user installs it.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import { Project, SDK } from "./support/project.js";

test("the packed package has no dependency, and serves import, require and TypeScript", (t) => {
  const project = new Project(t).uninstall("mockyard").write({
    "package.json": { private: true },
    "use.mts": `import { Session } from "mockyard";\nexport const url: string = new Session("http://a.test", "t").mcpUrl;`,
    "use.cts": `import mockyard = require("mockyard");\nexport const run: Promise<mockyard.Reply> = mockyard.runFunction((text: string) => text, {}, { configurable: { thread_id: "t" } });`,
  });
  const run = (program, ...args) =>
    execFileSync(program, args, {
      cwd: project.root,
      env: { PATH: process.env.PATH, HOME: project.root },
      encoding: "utf8",
    }).trim();

  // Other tests are using what was built, so it is not built again.
  const tarball = run("npm", "pack", SDK, "--ignore-scripts", "--silent");
  run("npm", "install", "--offline", "--no-audit", `./${tarball}`);

  assert.deepEqual(Object.keys(JSON.parse(project.read("package-lock.json")).packages), ["", "node_modules/mockyard"]);
  assert.equal(
    run(
      process.execPath,
      "-e",
      `import("mockyard").then((m) => console.log(m.Session === require("mockyard").Session))`,
    ),
    "true",
  );
  const modules = join(SDK, "../../node_modules");
  const types = ["--types", "node", "--typeRoots", join(modules, "@types")];
  run(
    process.execPath,
    join(modules, ".bin/tsc"),
    "--noEmit",
    "--strict",
    "--module",
    "nodenext",
    ...types,
    "use.mts",
    "use.cts",
  );
});
