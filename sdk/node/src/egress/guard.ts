/** Decides on each lookup and connection. */

import type { AddressInfo } from "node:net";
import { Destination, type HostRule } from "./hosts.js";
import { configuredProxies } from "./proxies.js";

/** The agent tried to reach a host that the run does not allow. */
export class EgressBlockedError extends Error {
  override readonly name = "EgressBlockedError";
  readonly code = "EPERM";
}

export type Transport = "tcp" | "udp";

export class Guard {
  readonly #rules: Destination[];
  readonly #report: (subject: string) => void;
  /** By address, the names that resolved to it. */
  readonly #names = new Map<string, Set<string>>();
  /** Where this process itself listens. */
  readonly ownServers = new Map<object, { transport: Transport; address: AddressInfo | string }>();

  constructor(rules: HostRule[], report: (subject: string) => void) {
    this.#rules = rules.map(({ host, port }) => new Destination(host, port));
    this.#report = report;
  }

  allows(destination: Destination): boolean {
    return this.#isAmong(destination, this.#rules);
  }

  isProxy(destination: Destination): boolean {
    return this.#isAmong(destination, configuredProxies());
  }

  /** This machine's names are looked up to listen on them too. Connecting is checked in its turn. */
  allowsLookup(name: Destination): boolean {
    return name.isLocal || this.allows(name) || this.isProxy(name);
  }

  /** A text is the path of a Unix socket. */
  allowsConnection(to: Destination | string, transport: Transport): boolean {
    const isOwn = this.ownServers.values().some(({ address, transport: served }) => {
      if (typeof address === "string" || typeof to === "string") return address === to;
      const isThere = to.isLocal || to.host === address.address;
      return served === transport && isThere && to.port === address.port;
    });
    return isOwn || (typeof to !== "string" && this.allows(to));
  }

  noteLookup(name: Destination, addresses: string[]): void {
    for (const { host } of addresses.map((address) => new Destination(address))) {
      this.#names.getOrInsert(host, new Set()).add(name.host);
    }
  }

  /** Reports the subject, and gives the error to fail with. */
  refuse(subject: Destination | string): EgressBlockedError {
    const text = String(subject).replace("\0", "@");
    this.#report(text);
    return new EgressBlockedError(`Mockyard blocked a connection to ${text}`);
  }

  #isAmong(destination: Destination, rules: Destination[]): boolean {
    const names = Array.from(
      this.#names.get(destination.host) ?? [],
      (name) => new Destination(name, destination.port),
    );
    return [destination, ...names].some((alias) => rules.some((rule) => alias.isCoveredBy(rule)));
  }
}
