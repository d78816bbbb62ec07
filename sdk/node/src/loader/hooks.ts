/** The hooks that Node calls for both `import` and `require`. */

import { readFileSync } from "node:fs";
import type { LoadFnOutput, RegisterHooksOptions, ResolveFnOutput } from "node:module";
import { fileURLToPath, pathToFileURL } from "node:url";
import { commonJsStubModule, interopModule, jsonModule, stubModule } from "./facades.js";
import { isDeclaredModule, isProjectFile, isScript, isTypeScript } from "./files.js";
import { type Format, isModule } from "./formats.js";
import type { Plan } from "./plan.js";
import { locate } from "./resolve.js";
import { concerns, prepared } from "./rewrite.js";

/** By URL. */
const facades = new Map<string, LoadFnOutput>();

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
      return loaded(format, code);
    }
    const isBareJson = isImport(context) && isProjectFile(file) && file.endsWith(".json");
    return isBareJson ? loaded("module", jsonModule(read(file))) : next(url, context);
  },
});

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
