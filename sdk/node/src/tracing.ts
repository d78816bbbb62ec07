/** W3C trace context, for a program that has registered OpenTelemetry. Any other pays one look-up. */

import { setTimeout as sleep } from "node:timers/promises";
import { pick } from "./values.js";

type Carrier = Record<string, string>;

/** What `@opentelemetry/api` shares between its copies, which spares us an import. */
interface Registry {
  context?: { active(): unknown; with<T>(context: unknown, work: () => T): T };
  propagation?: {
    inject(context: unknown, carrier: Carrier, setter: typeof access): void;
    extract(context: unknown, carrier: Carrier, getter: typeof access): unknown;
  };
  trace?: { getDelegate?(): { forceFlush?(): Promise<void> } };
}

const FLUSH_MS = 2000;
const access = {
  keys: (carrier: Carrier) => Object.keys(carrier),
  get: (carrier: Carrier, key: string) => carrier[key],
  set: (carrier: Carrier, key: string, value: string) => void (carrier[key] = value),
};

const registry = () => (Reflect.get(globalThis, Symbol.for("opentelemetry.js.api.1")) ?? {}) as Registry;

/** The current span's `traceparent` and `tracestate`, if there is one. Never baggage, which may hold user data. */
export function traceHeaders(): Carrier {
  const { context, propagation } = registry();
  const carrier: Carrier = {};
  if (context) propagation?.inject(context.active(), carrier, access);
  return pick(carrier, ["traceparent", "tracestate"]) as Carrier;
}

/** Does `work` with another process's span as the current one. Afterwards, exports the spans that have ended. */
export async function under(traceparent: string | null | undefined, work: () => unknown): Promise<unknown> {
  const { context, propagation, trace } = registry();
  if (!traceparent || !context || !propagation) return work();
  try {
    return await context.with(propagation.extract(context.active(), { traceparent }, access), work);
  } finally {
    // An exporter's failure is not the agent's.
    await Promise.race([trace?.getDelegate?.().forceFlush?.(), sleep(FLUSH_MS)]).catch(() => undefined);
  }
}
