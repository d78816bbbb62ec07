/** The config's `stubs.modules` and `stubs.attributes`. */

import { resolve } from "node:path";
import { stop } from "../backend.js";
import { HarnessError } from "../errors.js";
import { replaceBinding } from "../loader/index.js";
import type { Binding, Plan } from "../loader/plan.js";
import { completed } from "../loader/resolve.js";
import { standIn } from "./stand-in.js";

export class ModuleStubs {
  readonly modules: Plan["stubbedModules"];
  readonly attributes: Plan["stubbedAttributes"];
  readonly #standIns = new Map<string, object>();
  readonly #reportUse: (stub: string) => void;

  constructor(modules: string[], attributes: string[], reportUse: (stub: string) => void) {
    this.modules = modules.map((stub) => {
      // `redis` may be both a package and a file of the project's, and only `./redis` is the file.
      const file = stub.includes("/") || /\.[cm]?[jt]sx?$/.test(stub) ? completed(resolve(stub)) : undefined;
      if (!file && stub.startsWith(".")) throw misspelt(stub, "there is no such file");
      return { stub, module: file ?? stub.replace(/^node:/, "") };
    });
    this.attributes = attributes.map((stub) => {
      const [, path, name] = /^(.+)[:.]([A-Za-z_$][\w$]*)$/.exec(stub) ?? [];
      const module = path && completed(resolve(path));
      if (!module || !name)
        throw misspelt(stub, "it is not a file of the project and a name, such as src/pay.ts:client");
      return { stub, module, name };
    });
    this.#reportUse = reportUse;
  }

  standInFor(stub: string): object {
    return this.#standIns.getOrInsertComputed(stub, () => standIn(() => this.#reportUse(stub)));
  }

  replace(binding: Binding): void {
    const isReplaced = replaceBinding(binding, () => this.standInFor(binding.owner));
    if (!isReplaced) stop(misspelt(binding.owner, `that file has no ${binding.name}`));
  }
}

/** It would leave the real thing in use. */
const misspelt = (stub: string, reason: string) =>
  new HarnessError("invalid_harness", `the stub ${stub} replaces nothing, as ${reason}`);
