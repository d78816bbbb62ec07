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

/** Sees each instance of a derived class as it is made, before that class's own constructor has set it up. */
export function onConstruct(derived: object, see: (instance: object) => void): void {
  // `super(…)` looks the parent up each time, so this reaches the subclasses that exist already too.
  const construct = (parent: Callable, args: unknown[], target: object) => {
    const instance = Reflect.construct(parent, args, target as Callable) as object;
    see(instance);
    return instance;
  };
  Object.setPrototypeOf(derived, new Proxy(Object.getPrototypeOf(derived) as Callable, { construct }));
}
