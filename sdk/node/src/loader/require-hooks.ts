/** The hooks for `require`. Node 20 has no public ones, so these patch what every transpiler does. */

import { readFileSync } from "node:fs";
import Module, { createRequire } from "node:module";
import { around } from "../patching.js";
import { field } from "../values.js";
import { isDeclaredModule, isProjectFile, isTypeScript } from "./files.js";
import { isModule, withCommonJsScope } from "./formats.js";
import type { Intrinsics, Plan } from "./plan.js";
import { locate } from "./resolve.js";
import { rewritten } from "./rewrite.js";

interface Compilable {
  _compile(source: string, file: string): unknown;
}

export function hookRequire(plan: Plan, intrinsics: Intrinsics): void {
  const located = (request: unknown, parent: unknown) =>
    locate(String(request), field(parent, "filename") as string | undefined, plan);

  around(Module, "_load", (load, request, parent, ...rest) => {
    const { stub } = located(request, parent);
    return stub ? intrinsics.stub(stub) : load(request, parent, ...rest);
  });
  around(Module, "_resolveFilename", (resolve, request, parent, ...rest) => {
    return resolve(located(request, parent).file ?? request, parent, ...rest);
  });
  around(Module.prototype, "_compile", (compile, source, path, format) => {
    const file = String(path);
    const code = rewritten(String(source), file, plan);
    if (!isProjectFile(file) || !isTypeScript(file)) return compile(code, file, format);
    if (!isModule(code, file)) return compile(code, file, "commonjs");
    return compile(isDeclaredModule(file) ? code : withCommonJsScope(code, file), file, "module");
  });

  const { extensions } = createRequire(import.meta.url);
  for (const ending of [".ts", ".tsx", ".mts", ".cts"]) {
    extensions[ending] = (module, file) => (module as unknown as Compilable)._compile(readFileSync(file, "utf8"), file);
  }
}
