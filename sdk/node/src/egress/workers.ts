/** A worker thread has its own copy of `net`, so it needs its own guard. */

import { join } from "node:path";
import threads, { BroadcastChannel, type MessagePort, receiveMessageOnPort } from "node:worker_threads";
import type { HostRule } from "./hosts.js";

/** Names both the rules that a worker inherits, and the channel that it reports on. */
export const SHARED = "mockyard.egress";
const PRELOAD = join(import.meta.dirname, "worker-preload.js");

export function guardWorkers(rules: HostRule[]): void {
  threads.setEnvironmentData(SHARED, rules);
  threads.Worker = class Worker extends threads.Worker {
    constructor(entry: string | URL, options: threads.WorkerOptions = {}) {
      super(entry, { ...options, execArgv: ["--require", PRELOAD, ...(options.execArgv ?? process.execArgv)] });
    }
  };
}

/** Gives a function that takes the subjects that workers have been refused since it was last called. */
export function workerRefusals(): () => string[] {
  const channel = new BroadcastChannel(SHARED).unref();
  const subjects: string[] = [];
  channel.onmessage = (event) => subjects.push(event.data as string);
  return () => [...subjects.splice(0), ...drained(channel as unknown as MessagePort)];
}

/** The texts that other threads have posted so far, without waiting for the event loop. */
function* drained(port: MessagePort): Generator<string> {
  for (let sent; (sent = receiveMessageOnPort(port));) yield sent.message as string;
}
