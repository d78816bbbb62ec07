/** DNS: a name that is not allowed is refused before any query, and an allowed one's addresses are remembered. */

import dns from "node:dns";
import { isIP } from "node:net";
import { around } from "../patching.js";
import { type Callable, field, isCallable, listed } from "../values.js";
import type { Guard } from "./guard.js";
import { Destination } from "./hosts.js";

const QUERY = /^(?:lookup|resolve|reverse)/;

export function guardLookups(guard: Guard): void {
  for (const owner of [dns, dns.Resolver.prototype, dns.promises, dns.promises.Resolver.prototype]) {
    for (const method of Object.getOwnPropertyNames(owner).filter((name) => QUERY.test(name))) {
      around(owner, method, (query, ...args) => checked(guard, method, query, args));
    }
  }
}

function checked(guard: Guard, method: string, query: Callable, args: unknown[]): unknown {
  const [asked] = args;
  if (typeof asked !== "string" || (method === "lookup" && isIP(asked))) return query(...args);
  const name = new Destination(asked);
  const callback = args.at(-1);
  if (!guard.allowsLookup(name)) {
    const error = guard.refuse(name);
    return isCallable(callback) ? process.nextTick(callback, error) : Promise.reject(error);
  }
  const note = (found: unknown) => {
    const addresses = listed(found).map((entry) => field(entry, "address") ?? entry);
    guard.noteLookup(
      name,
      addresses.filter((address): address is string => typeof address === "string" && isIP(address) !== 0),
    );
    return found;
  };
  if (!isCallable(callback)) return Promise.resolve(query(...args)).then(note);
  return query(...args.slice(0, -1), (error: unknown, ...results: unknown[]) => {
    note(results[0]);
    callback(error, ...results);
  });
}
