/** The hooks for `import`. Node runs them on a thread of its own. */

import { readFileSync } from "node:fs";
import type { InitializeHook, LoadHook, ResolveHook } from "node:module";
import { fileURLToPath, pathToFileURL } from "node:url";
import type { MessagePort } from "node:worker_threads";
import { drained } from "../ports.js";
import { isProjectFile, isTypeScript } from "./files.js";
import { jsonModule, stubModule } from "./formats.js";
import type { Plan } from "./plan.js";
import { locate } from "./resolve.js";
import { concerns, prepared } from "./rewrite.js";

export interface HookData {
  plan: Plan;
  /** Brings the names of more functions to instrument, and takes the path of each file that passes here. */
  port: MessagePort;
}

const STUB_SCHEME = "mockyard-stub:";
let plan: Plan;
let port: MessagePort;

export const initialize: InitializeHook<HookData> = (data) => {
  ({ plan, port } = data);
};

export const resolve: ResolveHook = (specifier, context, next) => {
  const parent = pathOf(context.parentURL);
  const { file, stub } = locate(specifier, parent, plan);
  if (stub) return { url: `${STUB_SCHEME}?${new URLSearchParams({ stub, parent: parent ?? "" })}`, shortCircuit: true };
  return next(file ? pathToFileURL(file).href : specifier, context);
};

export const load: LoadHook = async (url, context, next) => {
  if (url.startsWith(STUB_SCHEME)) {
    const { stub = "", parent = "" } = Object.fromEntries(new URL(url).searchParams);
    return asModule(stubModule(stub, readFileSync(parent, "utf8")));
  }
  const file = pathOf(url);
  if (!file || !concerns(file, plan)) return next(url, context);
  plan.functions.push(...drained(port));
  port.postMessage(file);

  if (isProjectFile(file) && file.endsWith(".json") && !context.importAttributes.type) {
    return asModule(jsonModule(readFileSync(file, "utf8")));
  }
  if (!isTypeScript(file)) {
    const loaded = await next(url, context);
    if (loaded.format !== "module") return loaded;
  }
  const { code, format } = prepared(readFileSync(file, "utf8"), file, plan);
  // With no source, Node hands the file to `require`, whose hooks then apply.
  return format === "module" ? asModule(code) : { format, shortCircuit: true };
};

const pathOf = (url: string | undefined) => (url?.startsWith("file:") ? fileURLToPath(url) : undefined);
const asModule = (source: string) => ({ format: "module", source, shortCircuit: true }) as const;
