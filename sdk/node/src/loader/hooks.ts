/** The hooks that Node calls for both `import` and `require`. */

import { readFileSync } from "node:fs";
import { createRequire, type LoadFnOutput, Module, type RegisterHooksOptions, type ResolveFnOutput } from "node:module";
import { isAbsolute } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { around } from "../patching.js";
import { commonJsStubModule, interopModule, jsonModule, stubModule } from "./facades.js";
import { isDeclaredModule, isProjectFile, isScript, isTypeScript, TYPED_ENDINGS } from "./files.js";
import { type Format, isModule } from "./formats.js";
import type { Plan } from "./plan.js";
import { locate } from "./resolve.js";
import { concerns, prepared } from "./rewrite.js";

/** By URL. */
const facades = new Map<string, LoadFnOutput>();
/** The code that `load` gave, by file. */
const served = new Map<string, string>();
const PREPARED = /Symbol\.for\(["']mockyard\./;

export const hooksFor = (plan: Plan): RegisterHooksOptions => ({
  resolve(specifier, context, next) {
    // What `require.resolve` gave for a stub.
    if (facades.has(specifier)) return resolvedTo(specifier);
    const parent = pathOf(context.parentURL);
    const { file, stub } = locate(specifier, parent, plan);
    if (stub && parent) {
      return isImport(context)
        ? facade("module", stubModule(stub, read(parent)))
        : facade("commonjs", commonJsStubModule(stub));
    }
    const resolved = file ? resolvedTo(pathToFileURL(file).href) : next(specifier, context);
    const isCompiledToRequire = isImport(context) && parent && isTypeScript(parent) && !isDeclaredModule(parent);
    return isCompiledToRequire && isCommonJsLibrary(pathOf(resolved.url))
      ? facade("module", interopModule(resolved.url, specifier, read(parent)))
      : resolved;
  },

  load(url, context, next) {
    const file = pathOf(url);
    if (!file) return facades.get(url) ?? next(url, context);
    if (!concerns(file, plan) || (isImport(context) && context.importAttributes.type)) return next(url, context);
    if (isScript(file)) {
      const { format, code } = prepared(read(file), file, plan);
      served.set(file, code);
      return loaded(format, code);
    }
    const isBareJson = isImport(context) && isProjectFile(file) && file.endsWith(".json");
    return isBareJson ? loaded("module", jsonModule(read(file))) : next(url, context);
  },
});

/** What `require` takes that `load` does not give it: a file with another ending, or one that a transpiler reads itself. */
export function completeRequire(plan: Plan): void {
  around(Module.prototype, "_compile", (compile, source, path, ...rest) => {
    const [text, file] = [String(source), String(path)];
    const isDue = isAbsolute(file) && concerns(file, plan) && text !== served.get(file) && !PREPARED.test(text);
    if (!isDue) return compile(source, path, ...rest);
    const { code, format } = prepared(text, file, plan);
    return compile(code, file, format);
  });
  // So that a package's entry point is found without its ending.
  const { extensions } = createRequire(import.meta.url);
  for (const ending of TYPED_ENDINGS) extensions[ending] ??= extensions[".js"];
}

function facade(format: Format, source: string): ResolveFnOutput {
  const url = `mockyard:facade/${facades.size}`;
  facades.set(url, loaded(format, source));
  return resolvedTo(url);
}

function isCommonJsLibrary(file: string | undefined): boolean {
  return file !== undefined && !isProjectFile(file) && /\.c?js$/.test(file) && !isModule(read(file), file);
}

const isImport = ({ conditions }: { conditions: string[] }) => conditions.includes("import");
const read = (file: string) => readFileSync(file, "utf8");
const pathOf = (url: string | undefined) => (url?.startsWith("file:") ? fileURLToPath(url) : undefined);
const resolvedTo = (url: string): ResolveFnOutput => ({ url, shortCircuit: true });
const loaded = (format: Format, source: string): LoadFnOutput => ({ format, source, shortCircuit: true });
