/** TCP and Unix sockets. TLS, HTTP, HTTP/2, fetch and WebSocket all connect through `net.Socket`. */

import { Server, Socket } from "node:net";
import { around } from "../patching.js";
import { type Callable, type Fields, isObject } from "../values.js";
import type { Guard } from "./guard.js";
import { Destination } from "./hosts.js";
import { requested } from "./proxies.js";

export function guardStreams(guard: Guard): void {
  around<Socket>(Socket.prototype, "connect", function (connect, ...args) {
    const to = destinationIn(args);
    const isAllowed = guard.allowsConnection(to, "tcp");
    if (typeof to !== "string" && guard.isProxy(to)) readRequests(this, isAllowed ? undefined : to, guard);
    else if (!isAllowed) return connect(failing(guard.refuse(to)));
    return connect(...args);
  });

  around<Server>(Server.prototype, "listen", function (listen, ...args) {
    this.prependOnceListener("listening", () => {
      const address = this.address();
      if (address) guard.ownServers.set(this, { transport: "tcp", address });
    });
    this.once("close", () => guard.ownServers.delete(this));
    return listen(...args);
  });
}

function destinationIn([first, second]: unknown[]): Destination | string {
  // `net.connect` passes its arguments on as one array.
  if (Array.isArray(first)) return destinationIn(first);
  const isPath = typeof first === "string" && !(Number(first) >= 0);
  const { path, host, port }: Fields = isObject(first)
    ? first
    : isPath
      ? { path: first }
      : { port: first, host: second };
  return path ? String(path) : new Destination(typeof host === "string" && host ? host : "localhost", port);
}

/** Options whose lookup fails, so that the socket goes through the states that every client expects. */
function failing(error: Error): Fields {
  return {
    host: "blocked.invalid",
    port: 1,
    lookup: (_: string, __: unknown, done: Callable) => setImmediate(done, error),
  };
}

/** `unasked` is refused if the first bytes are no request for another host, as with SOCKS or a call of the proxy itself. */
function readRequests(socket: Socket, unasked: Destination | undefined, guard: Guard): void {
  const check = (write: Callable, ...args: unknown[]) => {
    const [data] = args;
    const chunk: unknown = Array.isArray(data) ? (data[0] as Fields | undefined)?.chunk : data;
    const to = requested(Buffer.from(chunk as string).toString("latin1", 0, 2048)) ?? unasked;
    if (to && !guard.allows(to)) return void socket.destroy(guard.refuse(to));
    unasked = undefined;
    return write(...args);
  };
  around(socket, "_write", check);
  around(socket, "_writev", check);
}
