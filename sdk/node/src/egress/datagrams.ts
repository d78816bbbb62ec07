import { Socket } from "node:dgram";
import { around } from "../patching.js";
import { isCallable } from "../values.js";
import type { Guard } from "./guard.js";
import { Destination } from "./hosts.js";

export function guardDatagrams(guard: Guard): void {
  /** `place` finds the port and the host among a call's arguments. */
  function check(method: string, place: (args: unknown[]) => unknown[]): void {
    around<Socket>(Socket.prototype, method, function (proceed, ...args) {
      const [port, host] = place(args);
      const to = new Destination(
        typeof host === "string" && host ? host : "localhost",
        isCallable(port) ? undefined : port,
      );
      // A connected socket names no port, and was checked when it connected.
      if (!to.port || guard.allowsConnection(to, "udp")) return proceed(...args);
      const fail = args.find(isCallable) ?? ((error: unknown) => this.emit("error", error));
      process.nextTick(fail, guard.refuse(to));
    });
  }
  check("connect", (args) => args);
  // The data may be followed by an offset and a length.
  check("send", (args) => args.slice(typeof args[2] === "number" ? 3 : 1));

  around<Socket>(Socket.prototype, "bind", function (bind, ...args) {
    this.prependOnceListener("listening", () =>
      guard.ownServers.set(this, { transport: "udp", address: this.address() }),
    );
    this.once("close", () => guard.ownServers.delete(this));
    return bind(...args);
  });
}
