/** Holds the socket, so that the main thread can block for an answer, and cannot outlive the runner. */

import { connect } from "node:net";
import { type MessagePort, workerData } from "node:worker_threads";

export interface SocketData {
  path: string;
  /** Carries lines both ways, and null once the socket has closed. */
  port: MessagePort;
  /** Counts what was posted, for the main thread to wait on. */
  posted: Int32Array;
}

// A main thread that has not left by then is stuck in the agent's code.
const GRACE_MS = 1000;

const { path, port, posted } = workerData as SocketData;
const socket = connect(path).setEncoding("utf8");
let partial = "";

function post(line: string | null): void {
  port.postMessage(line);
  Atomics.add(posted, 0, 1);
  Atomics.notify(posted, 0);
}

port.on("message", (line: string) => socket.write(line));
socket.on("data", (chunk: string) => {
  // Not readline, which also ends a line at U+2028.
  const [first = "", ...rest] = chunk.split("\n");
  partial += first;
  for (const next of rest) {
    post(partial);
    partial = next;
  }
});
socket.on("error", () => socket.destroy());
socket.on("close", () => {
  post(null);
  setTimeout(() => process.kill(process.pid, "SIGKILL"), GRACE_MS);
});
