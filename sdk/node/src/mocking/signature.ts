/** What a function's source tells about how it is called. At run time, nothing else does. */

import { types } from "node:util";
import type { Callable } from "../values.js";

export interface Signature {
  /** Each parameter's name. A destructured or rest parameter has none. */
  parameters: (string | undefined)[];
  /** Every word in the parameter list, and so the keys that it destructures. */
  words: ReadonlySet<string>;
  givesPromise: boolean;
  givesJsonText: boolean;
  /** As in `const getUser = (db) => tool({…})`, which makes the tool and is not the tool. */
  buildsTool: boolean;
}

const TOKEN = /\/\/.*|\/\*[^]*?\*\/|(["'`])(?:\\.|(?!\1)[^\\])*\1|=>|\.\.\.|[\w$]+|\S/g;
const PROMISE = /^(?:new Promise\b|Promise\.|fetch\(|[\w$.]*__awaiter\()|^[^;]*\.then\(/;
const TOOL = /^(?:\(0, )?(?:[\w$]+\.)?(?:tool|dynamicTool)\)?\(|^new [\w$.]*Tool\(/;

export function signatureOf(fn: Callable): Signature {
  const { parameters, body } = split(Function.prototype.toString.call(fn));
  const returned = body.startsWith("{") ? body.split(/\breturn\s+/).slice(1) : [body];
  const returns = (pattern: RegExp) => returned.some((expression) => pattern.test(expression));
  return {
    parameters: parameters.map(([first = ""]) => (/^[\w$]/.test(first) ? first : undefined)),
    words: new Set(parameters.flat()),
    givesPromise: types.isAsyncFunction(fn) || returns(PROMISE),
    givesJsonText: returns(/^JSON\.stringify\(/),
    buildsTool: returns(TOOL),
  };
}

/** The tokens of each parameter, and the text of the body. */
function split(source: string): { parameters: string[][]; body: string } {
  const parameters: string[][] = [[]];
  let [depth, previous] = [0, ""];
  for (const { 0: token, index } of source.matchAll(TOKEN)) {
    if (/^\/[/*]/.test(token)) continue;
    if (")]}".includes(token)) depth -= 1;
    if (depth === 0 && (token === ")" || token === "=>")) {
      const body = source.slice(index + token.length).replace(/^\s*(?:=>\s*)?/, "");
      return { parameters: token === ")" ? parameters : [[previous]], body };
    }
    if (depth === 1 && token === ",") parameters.push([]);
    else if (depth > 0) parameters.at(-1)?.push(token);
    if ("([{".includes(token)) depth += 1;
    previous = token;
  }
  return { parameters: [], body: "" };
}
