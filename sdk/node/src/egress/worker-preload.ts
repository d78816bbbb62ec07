/** Runs first in each of the agent's worker threads. */

import { BroadcastChannel, getEnvironmentData } from "node:worker_threads";
import type { HostRule } from "./hosts.js";
import { guardEgress } from "./index.js";
import { SHARED } from "./workers.js";

// A child process that a worker forks inherits this flag, and no rules.
const rules = getEnvironmentData(SHARED) as HostRule[] | undefined;
if (rules) {
  const channel = new BroadcastChannel(SHARED).unref();
  guardEgress(rules, (subject) => channel.postMessage(subject));
}
