import { inspect } from "node:util";

/** An object that puts up with any use, in place of a production dependency. `onUse` hears of each call. */
export function standIn(onUse: () => void): object {
  const members = new Map<PropertyKey, unknown>([
    // Awaiting it gives itself, and iterating it gives nothing.
    ["then", undefined],
    [Symbol.iterator, () => [].values()],
    [Symbol.asyncIterator, async function* () {}],
    [Symbol.toPrimitive, (hint: string) => (hint === "number" ? 0 : "stub")],
    ["toJSON", () => "stub"],
    ["length", 0],
    // So that compiled `import` statements take it as it is.
    ["__esModule", true],
  ]);
  const used = () => {
    onUse();
    return standIn(onUse);
  };
  const target = Object.assign(function () {}, { [inspect.custom]: () => "[stub]" });
  const self: object = new Proxy(target, {
    get(_, key) {
      if (key === "prototype") return target.prototype as unknown;
      if (!members.has(key) && typeof key === "string") members.set(key, standIn(onUse));
      return members.get(key);
    },
    set: (_, key, value) => Boolean(members.set(key, value)),
    apply: used,
    construct(_, __, subclass: { prototype: object }) {
      const instance = used();
      if (subclass === self) return instance;
      // A subclass keeps its own members, and gets the rest from the stand-in.
      const get = (own: object, key: PropertyKey, receiver: unknown): unknown =>
        Reflect.get(key in own ? own : instance, key, receiver);
      return new Proxy(Object.create(subclass.prototype) as object, { get });
    },
  });
  return self;
}
