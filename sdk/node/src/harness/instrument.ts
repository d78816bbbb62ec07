/** Tells the loader what to rewrite, and serves the calls that rewritten modules make. */

import { frameworkDeclarations, hookFramework } from "../frameworks/index.js";
import { installLoader } from "../loader/index.js";
import { intercepted, onlyMakesTool } from "../mocking/functions.js";
import { cover, noteHabits, routeOf } from "../mocking/ledger.js";
import { stubEnvironment } from "../stubs/environment.js";
import { ModuleStubs } from "../stubs/modules.js";
import { isCallable } from "../values.js";
import type { Load } from "./protocol.js";
import type { Runner } from "./runner.js";

export function instrument(runner: Runner, { stubs, compiler = [] }: Load): void {
  const reportUse = (stub: string) => runner.attempt && runner.notice("stub_used", stub);
  const moduleStubs = new ModuleStubs(stubs?.modules ?? [], stubs?.attributes ?? [], reportUse);
  stubEnvironment(stubs?.env ?? {}, reportUse);

  const plan = {
    compiler,
    functions: [...runner.tools.keys()],
    declarations: frameworkDeclarations,
    stubbedModules: moduleStubs.modules,
    stubbedAttributes: moduleStubs.attributes,
  };
  installLoader(plan, {
    define(name, fn) {
      const { tool, options } = routeOf(name);
      if (!isCallable(fn) || onlyMakesTool(fn)) return fn;
      cover(tool);
      return intercepted(tool, fn, options);
    },
    instrumented: (names) => names.forEach((name) => cover(routeOf(name).tool)),
    noted: noteHabits,
    rebind: (binding) =>
      Object.hasOwn(frameworkDeclarations, binding.owner) ? hookFramework(binding) : moduleStubs.replace(binding),
    stub: (stub) => moduleStubs.standInFor(stub),
  });
}
