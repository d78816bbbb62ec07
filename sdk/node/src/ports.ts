import { type MessagePort, receiveMessageOnPort } from "node:worker_threads";

/** The texts that another thread has posted so far, without waiting for the event loop. */
export function* drained(port: MessagePort): Generator<string> {
  for (let sent; (sent = receiveMessageOnPort(port));) yield sent.message as string;
}
