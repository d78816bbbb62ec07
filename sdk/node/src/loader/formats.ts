/** Running, as an ES module, what was written for a compiler or a bundler. */

import { dirname } from "node:path";
import { compileFunction } from "node:vm";
import { isDeclaredModule } from "./files.js";

export type Format = "module" | "commonjs";

/** In a CommonJS package, a file may be written with `import` or with `require`. */
export function isModule(code: string, file: string): boolean {
  if (isDeclaredModule(file)) return true;
  if (!/^\s*(?:import|export)\b|\bimport\.meta\b/m.test(code)) return false;
  try {
    compileFunction(code.replace(/^#!/, "//"));
    return false;
  } catch {
    return true;
  }
}

/** Adds those of CommonJS's variables that the code uses and lacks, on its first line so that no other moves. */
export function withCommonJsScope(code: string, file: string): string {
  const scope = {
    __filename: JSON.stringify(file),
    __dirname: JSON.stringify(dirname(file)),
    require: `process.getBuiltinModule("node:module").createRequire(import.meta.url)`,
    // For `require.main === module`.
    module: "{ exports: {} }",
  };
  const isDeclared = (name: string) => new RegExp(`\\b(?:const|let|var|function|as|import)\\s+${name}\\b`).test(code);
  const lacking = Object.entries(scope).filter(([name]) => code.includes(name) && !isDeclared(name));
  return lacking.map(([name, value]) => `var ${name} = ${value};`).join("") + code.replace(/^#!/, "//");
}
