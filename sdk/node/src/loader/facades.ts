/** Modules that stand for something else. An ES module's exports must be named before it runs. */

import { isPlain } from "../values.js";
import { intrinsic } from "./plan.js";

const WORD = /[A-Za-z_$][\w$]*/g;
const CLAUSE = /\b(?:import|export)\b([\w$\s,{}*]*)\bfrom\s*["']([^"']+)/g;

export function jsonModule(text: string): string {
  const value: unknown = JSON.parse(text.trim());
  return `const value = JSON.parse(${JSON.stringify(text.trim())});\n${exporting(isPlain(value) ? Object.keys(value) : [])}`;
}

/** A stub has everything, so it exports every word of the source that imports it. */
export function stubModule(stub: string, importer: string): string {
  return `const value = ${standIn(stub)};\n${exporting(importer.match(WORD) ?? [])}`;
}

export const commonJsStubModule = (stub: string): string => `module.exports = ${standIn(stub)};`;

const standIn = (stub: string) => `${intrinsic("stub")}(${JSON.stringify(stub)})`;

/** A CommonJS module as compiled TypeScript sees it: with all its properties, and with its own `default` if it has one. */
export function interopModule(url: string, specifier: string, importer: string): string {
  const clauses = [...importer.matchAll(CLAUSE)]
    .filter((match) => match[2] === specifier)
    .map(([, clause = ""]) => clause);
  const namespaces = clauses.map((clause) => /\*\s*as\s+([\w$]+)/.exec(clause)?.[1]);
  const members = [...importer.matchAll(/([\w$]+)\.([\w$]+)/g)].filter((match) => namespaces.includes(match[1]));
  const names = [...clauses, ...members.map((match) => match[2])].join().match(WORD) ?? [];
  const from = JSON.stringify(url);
  return `import value from ${from}; export * from ${from};\n${exporting(names, "value.__esModule ? value.default : value")}`;
}

/** Exports these properties of `value`. */
function exporting(names: string[], defaultExport = "value"): string {
  // With a `then`, `await import(…)` would take the module for a promise.
  const exported = [...new Set(names)]
    .filter((name) => name !== "default" && name !== "then")
    .map((name) => JSON.stringify(name));
  const lines = exported.map((name, index) => `const _${index} = value[${name}]; export { _${index} as ${name} };`);
  return [`export default ${defaultExport};`, ...lines].join("\n");
}
