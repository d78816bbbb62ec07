/** Which arguments of a plain function's call are the tool's, as opposed to the agent's plumbing. */

import { spelling, type ToolSpec } from "../spec.js";
import { type Fields, isCallable, isObject, isPlain, listed } from "../values.js";

interface Given {
  name: string | undefined;
  value: unknown;
}

export function namedArguments(values: unknown[], parameters: (string | undefined)[], spec: ToolSpec): Fields {
  const declaredAs = (name: string) => spelling(name, spec.arguments.keys());
  const sent: Fields = {};
  const others: Given[] = [];
  values.forEach((value, index) => {
    const name = parameters[index];
    const declared = name && declaredAs(name);
    // In `search(query)`, the parameter may be the whole `{ query }`.
    if (declared && (!isPlain(value) || mayBeObject(spec, declared))) sent[declared] = value;
    else if (isPlain(value) || isData(value)) others.push({ name, value });
  });

  const unfilled = [...spec.arguments.keys()].filter((name) => !(name in sent));
  const bundle = bundleAmong(others, unfilled, spec);
  if (bundle) {
    const fields = Object.entries(bundle).filter(([name, value]) => declaredAs(name) ?? isData(value));
    return { ...Object.fromEntries(fields.map(([name, value]) => [declaredAs(name) ?? name, value])), ...sent };
  }
  for (const { name, value } of others) {
    const next = unfilled[0];
    if (!isData(value) || (isPlain(value) && !(next && mayBeObject(spec, next)))) continue;
    // Undeclared data is sent, for the service to refuse.
    const key = unfilled.shift() ?? name;
    if (key) sent[key] = value;
  }
  return sent;
}

/** The one object that holds arguments by name. */
function bundleAmong(others: Given[], unfilled: string[], spec: ToolSpec): Fields | undefined {
  const overlap = (fields: Fields) => Object.keys(fields).filter((name) => spelling(name, unfilled)).length;
  const objects = others.map(({ value }) => value).filter(isPlain);
  const best = objects.toSorted((a, b) => overlap(b) - overlap(a))[0];
  if (best && overlap(best) > 0) return best;
  // With nothing else given, it holds no arguments, or ones that the config lacks.
  const isAlone = unfilled.length === spec.arguments.size && objects.length === others.length;
  return isAlone && !(unfilled[0] && typesOf(spec, unfilled[0]).includes("object")) ? objects.find(isData) : undefined;
}

const typesOf = (spec: ToolSpec, name: string) => listed(spec.arguments.get(name)?.type);

function mayBeObject(spec: ToolSpec, name: string): boolean {
  const types = typesOf(spec, name);
  return types.length === 0 || types.includes("object");
}

/** A connection, a client or a callback is the agent's own business, and so is an object that holds one. */
function isData(value: unknown, depth = 0): boolean {
  if (!isObject(value)) return !isCallable(value) && (value !== undefined || depth > 0);
  if (value instanceof Date) return true;
  return (
    (isPlain(value) || Array.isArray(value)) &&
    depth < 32 &&
    Object.values(value).every((item) => isData(item, depth + 1))
  );
}
