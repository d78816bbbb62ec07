/** A worker thread has its own copy of `net`, so it needs its own guard. */

import { fileURLToPath } from "node:url";
import threads, { BroadcastChannel, type MessagePort, type WorkerOptions } from "node:worker_threads";
import { drained } from "../ports.js";
import type { HostRule } from "./hosts.js";

/** Names both the rules that a worker inherits, and the channel that it reports on. */
export const SHARED = "mockyard.egress";
const PRELOAD = fileURLToPath(new URL("worker-preload.js", import.meta.url));

export function guardWorkers(rules: HostRule[]): void {
  threads.setEnvironmentData(SHARED, rules);
  threads.Worker = class Worker extends threads.Worker {
    constructor(entry: string | URL, options: WorkerOptions = {}) {
      super(entry, { ...options, execArgv: ["--require", PRELOAD, ...(options.execArgv ?? process.execArgv)] });
    }
  };
}

/** Gives a function that takes the subjects that workers have been refused since it was last called. */
export function workerRefusals(): () => string[] {
  const channel = new BroadcastChannel(SHARED).unref();
  const subjects: string[] = [];
  channel.onmessage = (event) => subjects.push((event as { data: string }).data);
  return () => [...subjects.splice(0), ...drained(channel as unknown as MessagePort)];
}
