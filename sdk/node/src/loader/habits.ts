/** What a file's text shows of how the agent's own loop treats the model's tool calls. */

import { folded } from "../spec.js";

export interface Habits {
  readsCalls: boolean;
  /** As in `tools[call.name].invoke(call)`. */
  invokesTools: boolean;
  /** As in `lookUp(call.args)`. */
  passesArguments: boolean;
  /** The tools that have a branch, as in `case "get_user":`. */
  singledOut: string[];
  /** The tools whose names are code, as in `getUser(…)`, `getUser.invoke(…)` or `{ get_user: … }`. */
  used: string[];
}

const COMPARED = /(?:\bcase|[=!]==?)\s*["'`]([^"'`\n]+)["'`]|["'`]([^"'`\n]+)["'`]\s*[=!]==?/g;
const USED = /(?<![\w$"'`-])[\w$]+(?=\s*[(.:])|(?<=(?<!\bcase\s*)["'])[\w-]+(?=["']\s*:)/g;
const INVOKED = /(?<![\w$])([\w$]*)[!?]?\.(?:invoke|call|func)\(([^),]*)/g;
const PASSED = /(?<![\w$.])(?!(?:if|for|while|switch)\b)[\w$]+\([^()\n]*\.args\b/;
const CALL_VARIABLE = /(?<![\w$])[\w$]+(?=\??\.(?:name|args)\b)/g;

/** Nothing, for most files. `tools` are the names to look for. */
export function habitsIn(source: string, tools: string[]): Habits | undefined {
  const among = (words: (string | undefined)[]) => {
    const spellings = new Set(words.map((word = "") => folded(word)));
    return tools.filter((tool) => spellings.has(folded(tool)));
  };
  const calls = new Set(["args", "tool_calls", ...(source.match(CALL_VARIABLE) ?? [])]);
  const habits = {
    readsCalls: /\btool_calls\b/.test(source),
    invokesTools: [...source.matchAll(INVOKED)].some(
      ([, receiver = "", given = ""]) => /tool$/i.test(receiver) || wordsIn(given).some((word) => calls.has(word)),
    ),
    passesArguments: PASSED.test(source),
    singledOut: among([...source.matchAll(COMPARED)].map((match) => match[1] ?? match[2])),
    used: among(source.match(USED) ?? []),
  };
  return Object.values(habits).flat().some(Boolean) ? habits : undefined;
}

const wordsIn = (text: string) => text.match(/[\w$]+/g) ?? [];
