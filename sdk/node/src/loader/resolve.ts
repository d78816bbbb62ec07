/** Finding modules as TypeScript and bundlers do, for `import` and `require` alike. */

import { realpathSync } from "node:fs";
import { isBuiltin } from "node:module";
import { dirname, isAbsolute, join, resolve } from "node:path";
import { isFile, isProjectFile, isTypeScript, SDK_FOLDER, TYPED_ENDINGS } from "./files.js";
import type { Plan } from "./plan.js";
import { aliased } from "./tsconfig.js";

const SCRIPT_ENDINGS = [".js", ".mjs", ".cjs", ".json"];

/** A file, or the name of the stub that replaces it. Nothing, where Node's own rules decide. */
export function locate(specifier: string, parent: string | undefined, plan: Plan): { file?: string; stub?: string } {
  if (specifier === "mockyard") return { file: join(SDK_FOLDER, "index.js") };
  if (!parent || parent.startsWith(SDK_FOLDER)) return {};
  const file = isProjectFile(parent) ? projectFile(specifier, parent) : undefined;
  const covers = (module: string) => module === file || `${specifier.replace(/^node:/, "")}/`.startsWith(`${module}/`);
  const stub = plan.stubbedModules.find(({ module }) => covers(module))?.stub;
  return stub ? { stub } : { file };
}

function projectFile(specifier: string, parent: string): string | undefined {
  if (isBuiltin(specifier)) return undefined;
  const isPath = /^\.\.?(?:\/|$)/.test(specifier) || isAbsolute(specifier);
  const paths = isPath ? [resolve(dirname(parent), specifier)] : aliased(specifier, parent);
  // An alias such as `"*": ["node_modules/*"]` must not go round a package's `exports`.
  return paths
    .filter(isProjectFile)
    .map((path) => completed(path, isTypeScript(parent)))
    .find(Boolean);
}

/** The file that a path means, when it has no ending, has `.js` for `.ts`, or is a folder. */
export function completed(path: string, prefersTypeScript = true): string | undefined {
  const endings = prefersTypeScript ? [...TYPED_ENDINGS, ...SCRIPT_ENDINGS] : [...SCRIPT_ENDINGS, ...TYPED_ENDINGS];
  const typed = [path.replace(/\.([cm]?)js$/, ".$1ts"), path.replace(/\.jsx?$/, ".tsx")];
  // A folder with a manifest names its own entry point.
  const stems = isFile(join(path, "package.json")) ? [path] : [path, join(path, "index")];
  const found = [path, ...typed, ...stems.flatMap((stem) => endings.map((ending) => stem + ending))].find(isFile);
  return found && realpathSync(found);
}
