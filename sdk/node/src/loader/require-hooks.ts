/** The hooks for `require`. Node 20 has no public ones, so these patch what every transpiler does. */

import { readFileSync } from "node:fs";
import Module, { createRequire, isBuiltin } from "node:module";
import { stop } from "../backend.js";
import { HarnessError } from "../errors.js";
import { around } from "../patching.js";
import { field } from "../values.js";
import { TYPED_ENDINGS } from "./files.js";
import type { Intrinsics, Plan } from "./plan.js";
import { locate } from "./resolve.js";
import { concerns, prepared } from "./rewrite.js";

interface Compilable {
  _compile(source: string, file: string): unknown;
}

/** Before Node 22.15, what a required ES module imports goes round every hook. */
const HOOKS_COVER_REQUIRE = "registerHooks" in Module;
const IMPORT = /^\s*(?:import|export\s*[{*])(?:[^;"'(]*\bfrom)?\s*["']([^"']+)/gm;

export function hookRequire(plan: Plan, intrinsics: Intrinsics, isImported: (file: string) => boolean): void {
  const located = (request: unknown, parent: unknown) =>
    locate(String(request), field(parent, "filename") as string | undefined, plan);

  around(Module, "_load", (load, request, parent, ...rest) => {
    const { stub } = located(request, parent);
    return stub ? intrinsics.stub(stub) : load(request, parent, ...rest);
  });
  around(Module, "_resolveFilename", (resolve, request, parent, ...rest) => {
    return resolve(located(request, parent).file ?? request, parent, ...rest);
  });
  around(Module.prototype, "_compile", (compile, source, path, given) => {
    const file = String(path);
    if (!concerns(file, plan)) return compile(source, file, given);
    const { code, format } = prepared(String(source), file, plan);
    if (format === "module" && !HOOKS_COVER_REQUIRE && hasImports(code) && !isImported(file)) stop(bypassed(file));
    return compile(code, file, format);
  });

  const { extensions } = createRequire(import.meta.url);
  for (const ending of TYPED_ENDINGS) {
    extensions[ending] = (module, file) => (module as unknown as Compilable)._compile(readFileSync(file, "utf8"), file);
  }
}

const hasImports = (code: string) => [...code.matchAll(IMPORT)].some(([, specifier = ""]) => !isBuiltin(specifier));

function bypassed(file: string): HarnessError {
  const message = `${file} is an ES module that is loaded with require, and in Node ${process.versions.node} its imports cannot be intercepted`;
  return new HarnessError("not_intercepted", message, "Use Node 22.15 or later, or import it first in the harness.");
}
