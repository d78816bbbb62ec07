import { Socket } from "node:dgram";
import { around } from "../patching.js";
import { isCallable } from "../values.js";
import type { Guard } from "./guard.js";
import { Destination } from "./hosts.js";

export function guardDatagrams(guard: Guard): void {
  function refusalOf([port, host]: unknown[]): Error | undefined {
    const to = new Destination(
      typeof host === "string" && host ? host : "localhost",
      isCallable(port) ? undefined : port,
    );
    // A connected socket names no port, and was checked when it connected.
    return !to.port || guard.allowsConnection(to, "udp") ? undefined : guard.refuse(to);
  }

  /** `place` finds the port and the host among a call's arguments. */
  function check(method: string, place: (args: unknown[]) => unknown[]): void {
    around<Socket>(Socket.prototype, method, function (proceed, ...args) {
      const refusal = refusalOf(place(args));
      if (!refusal) return proceed(...args);
      const fail = args.find(isCallable) ?? ((error: unknown) => this.emit("error", error));
      process.nextTick(fail, refusal);
    });
  }
  check("connect", (args) => args);
  // The data may be followed by an offset and a length.
  check("send", (args) => args.slice(typeof args[2] === "number" ? 3 : 1));
  around(Socket.prototype, "connectSync", (connect, ...args) => {
    const refusal = refusalOf(args);
    if (refusal) throw refusal;
    return connect(...args);
  });

  function noteOwn(socket: Socket): void {
    guard.ownServers.set(socket, { transport: "udp", address: socket.address() });
    socket.once("close", () => guard.ownServers.delete(socket));
  }
  around<Socket>(Socket.prototype, "bind", function (bind, ...args) {
    this.prependOnceListener("listening", () => noteOwn(this));
    return bind(...args);
  });
  around<Socket>(Socket.prototype, "bindSync", function (bind, ...args) {
    const address = bind(...args);
    noteOwn(this);
    return address;
  });
}
