/**
 * Mock tools with no `execute` and no function of their name. A call of one is a question for the user if it comes back
 * to the harness unread. Code that reads it may carry it out, so that stops the run.
 */

import { stop } from "../../backend.js";
import { carriedOutInline } from "../../errors.js";
import { isCovered } from "../../mocking/ledger.js";
import { mocksAmong } from "../../mocking/proof.js";
import { type Callable, field, type Fields, isCallable, isObject, isThenable, listed } from "../../values.js";

const CALLBACK = /^(?:experimental_)?on[A-Z]/;
/** The members of a result or an event that show no call. */
const HARMLESS = new Set<string | symbol>([
  ...["then", "text", "textStream", "reasoning", "reasoningText", "sources", "files", "output", "consumeStream"],
  ...["finishReason", "rawFinishReason", "usage", "totalUsage", "warnings", "stepNumber"],
]);

const originals = new WeakMap<object, object>();

/** A result that the harness may read. */
export const unwatched = <T extends object>(result: T): T => (originals.get(result) as T | undefined) ?? result;

/** `generate(options)`, which is a stream's if `isStream`. */
export function watchingBareTools(generate: Callable, options: Fields, tools: Fields, isStream: boolean): unknown {
  const isBare = (name: string) =>
    !isCallable(field(tools[name], "execute")) && mocksAmong([name]).some((tool) => !isCovered(tool));
  const bare = Object.keys(tools).filter(isBare);
  if (bare.length === 0) return generate({ ...options, tools });

  const watch = new Watch(bare);
  const guarded = bare.map((name) => [name, wrappingCallbacks(tools[name] as Fields, () => () => refuse([name]))]);
  const given: Fields = {
    ...wrappingCallbacks(
      options,
      (callback) =>
        (event, ...rest) =>
          callback(watch.ifCalling(event), ...rest),
    ),
    tools: { ...tools, ...Object.fromEntries(guarded) },
  };
  if (isStream) given.experimental_transform = [() => watch.transform(), ...listed(options.experimental_transform)];
  const result = generate(given);
  return isThenable(result) ? result.then((value) => watch.ifCalling(value)) : watch.over(result as object);
}

/** A stream may be taken before its calls arrive, so the reading and the call come in either order. */
class Watch {
  readonly #bare: string[];
  readonly #called = new Set<string>();
  #isRead = false;

  constructor(bare: string[]) {
    this.#bare = bare;
  }

  /** A result or an event, which is watched if it holds a call. */
  ifCalling(value: unknown): unknown {
    const parts = [value, ...listed(field(value, "steps"))].flatMap((step) => listed(field(step, "content", "chunk")));
    return isObject(value) && this.#note(parts) ? this.over(value) : value;
  }

  over(value: object): object {
    const get = (_: object, key: string | symbol) => {
      this.#isRead ||= !HARMLESS.has(key);
      this.#check();
      const member: unknown = Reflect.get(value, key);
      return isCallable(member) ? member.bind(value) : member;
    };
    const watched = new Proxy(value, { get });
    originals.set(watched, value);
    return watched;
  }

  transform(): TransformStream {
    return new TransformStream({
      transform: (part: unknown, controller) => {
        this.#note([part]);
        this.#check();
        controller.enqueue(part);
      },
    });
  }

  #note(parts: unknown[]): boolean {
    const called = this.#bare.filter((name) => parts.some((part) => field(part, "toolName") === name));
    for (const name of called) this.#called.add(name);
    return called.length > 0;
  }

  #check(): void {
    if (this.#isRead && this.#called.size > 0) refuse([...this.#called]);
  }
}

const refuse = (names: string[]) =>
  stop(carriedOutInline(names, "it has no `execute`, and the agent's own code reads the model's call of it"));

function wrappingCallbacks(holder: Fields, wrap: (callback: Callable) => Callable): Fields {
  const wrapped = Object.entries(holder).flatMap(([key, value]) =>
    CALLBACK.test(key) && isCallable(value) ? [[key, wrap(value)] as const] : [],
  );
  return wrapped.length > 0 ? { ...holder, ...Object.fromEntries(wrapped) } : holder;
}
