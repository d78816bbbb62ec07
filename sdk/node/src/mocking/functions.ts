/** Making a plain function a tool. */

import { types } from "node:util";
import { specOf, stop } from "../backend.js";
import { unmockable } from "../errors.js";
import { type Callable, toText } from "../values.js";
import { namedArguments } from "./arguments.js";
import { dispatch } from "./dispatch.js";
import { type Signature, signatureOf } from "./signature.js";

export interface WrapOptions {
  /** What the real function gives, where its source does not show it: a promise, or its result as JSON text. */
  gives?: Partial<Record<"promise" | "text", boolean>>;
  /** The config's name for each parameter that has another. */
  rename?: Record<string, string>;
}

/** The function behind each wrapper, so that none is wrapped twice. */
const originals = new WeakMap<Callable, Callable>();
const unwrapped = (fn: Callable) => originals.get(fn) ?? fn;

/** Whether a function that bears a tool's name is no tool itself, but a class or a factory of one. */
export function onlyMakesTool(fn: Callable): boolean {
  return /^class\b/.test(Function.prototype.toString.call(fn)) || signatureOf(unwrapped(fn)).buildsTool;
}

/** `fn` with its calls dispatched as those of the tool `name`. Its own name, length and properties stay. */
export function intercepted(name: string, fn: Callable, options: WrapOptions = {}): Callable {
  const real = unwrapped(fn);
  let signature: Signature | undefined;
  const wrapper = new Proxy(real, {
    apply(_, self: unknown, values: unknown[]) {
      if (types.isGeneratorFunction(real)) {
        return specOf(name)?.isMock ? stop(unmockable(name, "it is a generator")) : real.apply(self, values);
      }
      const { parameters, words, givesPromise, givesJsonText } = (signature ??= signatureOf(real));
      const renamed = parameters.map((parameter) => parameter && (options.rename?.[parameter] ?? parameter));
      return dispatch(name, {
        isSync: !(options.gives?.promise ?? givesPromise),
        arguments: (spec) => namedArguments(values, renamed, spec),
        accepts: (argument) => words.has(argument),
        real: () => real.apply(self, values),
        present: (result) => ((options.gives?.text ?? givesJsonText) ? toText(result) : result),
      });
    },
  });
  originals.set(wrapper, real);
  return wrapper;
}
