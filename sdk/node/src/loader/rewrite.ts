/** What becomes of a module's source before Node runs it. */

import { spawnSync } from "node:child_process";
import { folded } from "../spec.js";
import { isDeclaredModule, isProjectFile, isTypeScript, packageOf } from "./files.js";
import { type Format, isModule, withCommonJsScope } from "./formats.js";
import { habitsIn } from "./habits.js";
import { intrinsic, type Plan } from "./plan.js";

const DEFINITION = /Symbol\.for\("mockyard\.define"\)\]\(\s*"([^"]+)"/g;

/** Whether `prepared` may change this file. */
export const concerns = (file: string, plan: Plan): boolean =>
  isProjectFile(file) || declarationsIn(file, plan).length > 0;

export function prepared(source: string, file: string, plan: Plan): { code: string; format: Format } {
  const code = rewritten(source, file, plan);
  if (!isModule(code, file)) return { code, format: "commonjs" };
  return {
    code: isTypeScript(file) && !isDeclaredModule(file) ? withCommonJsScope(code, file) : code,
    format: "module",
  };
}

function rewritten(source: string, file: string, plan: Plan): string {
  if (!isProjectFile(file)) {
    const declared = declarationsIn(file, plan).filter(
      (name) => source.includes(name) && declaration(name).test(source),
    );
    return declared.reduce((code, name) => rebinding(code, file, packageOf(file) ?? "", name), source);
  }
  const stubbed = plan.stubbedAttributes.filter(({ module }) => module === file);
  const habits = habitsIn(source, plan.functions);
  const own = compiled(source, file, plan) + (habits ? `\n;${intrinsic("noted")}(${JSON.stringify(habits)});` : "");
  return stubbed.reduce((code, { stub, name }) => rebinding(code, file, stub, name), own);
}

function compiled(source: string, file: string, { compiler: [program = "", ...prefix], functions }: Plan): string {
  const text = folded(source);
  const mentioned = functions.filter((name) => text.includes(folded(name)));
  if (mentioned.length === 0 && !isTypeScript(file)) return source;

  const argv = [...prefix, file, ...mentioned.flatMap((name) => ["--tool", name])];
  const { error, status, stdout, stderr } = spawnSync(program, argv, {
    input: source,
    encoding: "utf8",
    maxBuffer: Infinity,
  });
  if (status !== 0)
    throw new SyntaxError(
      stderr?.trim() || `${file} could not be compiled: ${error?.message ?? "the compiler crashed"}`,
    );
  // A function inside a factory is defined only when that runs, which is too late for the proof.
  const names = Array.from(stdout.matchAll(DEFINITION), (match) => match[1]);
  return names.length > 0 ? `${stdout}\n;${intrinsic("instrumented")}(${JSON.stringify(names)});` : stdout;
}

const declarationsIn = (file: string, plan: Plan) => plan.declarations[packageOf(file) ?? ""] ?? [];
const declaration = (name: string) =>
  new RegExp(`^(?:export )?(?:async )?(?:function|class|var|let|const) ${RegExp.escape(name)}\\b`, "m");

/** Offers a top-level name for replacement once the module has run. Importers follow, as bindings are live. */
function rebinding(source: string, file: string, owner: string, name: string): string {
  const assignable = source.replace(new RegExp(`^(export\\s+)?const(?=\\s+${RegExp.escape(name)}\\b)`, "m"), "$1let  ");
  return `${assignable}
;${intrinsic("rebind")}({
  ...${JSON.stringify({ file, owner, name })},
  variable: typeof ${name} === "undefined" ? undefined : { value: ${name}, set($value) { ${name} = $value; } },
  exports: typeof module === "object" ? module.exports : undefined,
});`;
}
