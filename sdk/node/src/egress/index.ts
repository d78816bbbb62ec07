/** The egress guard: the agent reaches only the allowed hosts. It is against accidents, and is no sandbox. */

import { syncBuiltinESMExports } from "node:module";
import { guardDatagrams } from "./datagrams.js";
import { Guard } from "./guard.js";
import type { HostRule } from "./hosts.js";
import { guardLookups } from "./lookups.js";
import { guardStreams } from "./streams.js";
import { guardWorkers } from "./workers.js";

/** Guards this thread and those that it starts. `report` gets each `host:port` that is refused on this one. */
export function guardEgress(rules: HostRule[], report: (subject: string) => void): void {
  const guard = new Guard(rules, report);
  guardStreams(guard);
  guardDatagrams(guard);
  guardLookups(guard);
  guardWorkers(rules);
  syncBuiltinESMExports();
}
