/** The hooks for `import`. Node runs them on a thread of its own. */

import { readFileSync } from "node:fs";
import type { InitializeHook, LoadHook, ResolveHook } from "node:module";
import { fileURLToPath, pathToFileURL } from "node:url";
import type { MessagePort } from "node:worker_threads";
import { drained } from "../ports.js";
import { interopModule, jsonModule, stubModule } from "./facades.js";
import { isDeclaredModule, isProjectFile, isTypeScript } from "./files.js";
import { isModule } from "./formats.js";
import type { Plan } from "./plan.js";
import { locate } from "./resolve.js";
import { concerns, prepared } from "./rewrite.js";

export interface HookData {
  plan: Plan;
  /** Brings the names of more functions to instrument, and takes the path of each file that passes here. */
  port: MessagePort;
}

/** Their sources, by URL. */
const facades = new Map<string, string>();
let plan: Plan;
let port: MessagePort;

export const initialize: InitializeHook<HookData> = (data) => {
  ({ plan, port } = data);
};

export const resolve: ResolveHook = async (specifier, context, next) => {
  const parent = pathOf(context.parentURL);
  const { file, stub } = locate(specifier, parent, plan);
  if (stub && parent) return facade(stubModule(stub, read(parent)));
  const resolved = await next(file ? pathToFileURL(file).href : specifier, context);
  const isCompiledToRequire = parent && isTypeScript(parent) && !isDeclaredModule(parent);
  return isCompiledToRequire && isCommonJsLibrary(pathOf(resolved.url))
    ? facade(interopModule(resolved.url, specifier, read(parent)))
    : resolved;
};

export const load: LoadHook = async (url, context, next) => {
  const source = facades.get(url);
  if (source) return asModule(source);
  const file = pathOf(url);
  if (!file || !concerns(file, plan)) return next(url, context);
  plan.functions.push(...drained(port));
  port.postMessage(file);

  if (isProjectFile(file) && file.endsWith(".json") && !context.importAttributes.type) {
    return asModule(jsonModule(read(file)));
  }
  if (!isTypeScript(file)) {
    const loaded = await next(url, context);
    if (loaded.format !== "module") return loaded;
  }
  const { code, format } = prepared(read(file), file, plan);
  // With no source, Node hands the file to `require`, whose hooks then apply.
  return format === "module" ? asModule(code) : { format, shortCircuit: true };
};

function facade(source: string): { url: string; shortCircuit: true } {
  const url = `mockyard:facade/${facades.size}`;
  facades.set(url, source);
  return { url, shortCircuit: true };
}

function isCommonJsLibrary(file: string | undefined): boolean {
  return file !== undefined && !isProjectFile(file) && /\.c?js$/.test(file) && !isModule(read(file), file);
}

const read = (file: string) => readFileSync(file, "utf8");
const pathOf = (url: string | undefined) => (url?.startsWith("file:") ? fileURLToPath(url) : undefined);
const asModule = (source: string) => ({ format: "module", source, shortCircuit: true }) as const;
