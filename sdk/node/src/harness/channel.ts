/** The line to the runner. */

import { EventEmitter, on } from "node:events";
import { MessageChannel, type MessagePort, receiveMessageOnPort, Worker } from "node:worker_threads";
import type { Exchange } from "../backend.js";
import type { Answer, Message, Request } from "./protocol.js";
import type { SocketData } from "./socket-thread.js";

const MAX_BYTES = 64 * 2 ** 20;
// Taken before the agent can replace it.
const exit = process.exit.bind(process);

export class Channel {
  readonly #port: MessagePort;
  readonly #posted = new Int32Array(new SharedArrayBuffer(4));
  readonly #inbox = new EventEmitter();
  readonly #requests = on(this.#inbox, "request");
  readonly #waiting = new Map<number, (answer: Answer) => void>();
  #lastId = 0;

  constructor(path: string) {
    const { port1, port2: port } = new MessageChannel();
    const workerData: SocketData = { path, port, posted: this.#posted };
    new Worker(new URL("socket-thread.js", import.meta.url), { workerData, transferList: [port], execArgv: [] });
    this.#port = port1.on("message", (line: string | null) => this.#receive(line));
  }

  async nextRequest(): Promise<Request> {
    const [request] = (await this.#requests.next()).value as [Request];
    return request;
  }

  send(message: Message): void {
    // A lone surrogate is written as an escape, which is not UTF-8 to the runner.
    const line = JSON.stringify(message).replace(/\\\\|\\ud[89a-f]../g, (escape) =>
      escape.length > 2 ? "\ufffd" : escape,
    );
    if (Buffer.byteLength(line) >= MAX_BYTES) {
      this.halt({ type: "problem", kind: "attempt_failed", message: `a ${message.type} is over 64 MiB` });
    }
    this.#port.postMessage(`${line}\n`);
  }

  ask<T>(message: Message, read: (answer: Answer) => T): Required<Exchange<T>> {
    const post = (onAnswer: (answer: Answer) => void) => {
      this.#waiting.set(++this.#lastId, onAnswer);
      this.send({ ...message, id: this.#lastId });
    };
    return {
      later: () => new Promise(post).then(read),
      now: () => {
        let answer: Answer | undefined;
        post((given) => (answer = given));
        while (!answer) this.#receiveBlocking();
        return read(answer);
      },
    };
  }

  /** Sends a last message, and runs none of the agent's code until the runner ends the process. */
  halt(message: Message): never {
    this.send(message);
    for (;;) this.#receiveBlocking();
  }

  #receiveBlocking(): void {
    const posted = Atomics.load(this.#posted, 0);
    const received = receiveMessageOnPort(this.#port);
    if (received) this.#receive(received.message as string | null);
    else Atomics.wait(this.#posted, 0, posted);
  }

  #receive(line: string | null): void {
    if (line === null) {
      process.removeAllListeners("exit");
      return exit(0);
    }
    const message = JSON.parse(line) as Request | Answer;
    if (message.type !== "answer") return void this.#inbox.emit("request", message);
    this.#waiting.get(message.id)?.(message);
    this.#waiting.delete(message.id);
  }
}
