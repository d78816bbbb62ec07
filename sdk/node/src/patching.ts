import { type Callable, isCallable } from "./values.js";

export type Advice<Self> = (this: Self, original: Callable, ...args: unknown[]) => unknown;

/** Replaces a method, if it is there, with one that is handed the original. */
export function around<Self = unknown>(owner: object, name: string, advice: Advice<Self>): void {
  const original: unknown = Reflect.get(owner, name);
  if (!isCallable(original)) return;
  // A proxy keeps the name, the length and what `util.promisify` looks for.
  const apply = (_: unknown, self: Self, args: unknown[]) => advice.call(self, original.bind(self), ...args);
  Reflect.set(owner, name, new Proxy(original, { apply }));
}
