/** How hosts are spelt, and which of them are allowed. */

import { isIP, SocketAddress } from "node:net";
import { hostname } from "node:os";
import { domainToASCII } from "node:url";

export interface HostRule {
  /** A name, `*.` and a domain, or an address. */
  host: string;
  /** Without one, all are allowed. */
  port?: number | null;
}

// A connection to an unspecified address goes to this machine.
const LOCALHOST = ["localhost", "127.0.0.1", "::1", "", "0.0.0.0", "::"];

export class Destination {
  readonly host: string;
  readonly port: number | undefined;

  constructor(host: string, port?: unknown) {
    this.host = canonical(host);
    this.port = Number(port) || undefined;
  }

  /** The host, with `localhost` and its addresses as one. */
  get machine(): string {
    return LOCALHOST.includes(this.host) ? "localhost" : this.host;
  }

  get isAddress(): boolean {
    return isIP(this.host) !== 0;
  }

  get isLocal(): boolean {
    return (
      ["localhost", hostname().toLowerCase()].includes(this.machine) || (this.isAddress && this.host.startsWith("127."))
    );
  }

  /** A destination without a port, as in a bare lookup, is covered if any of its ports is. */
  isCoveredBy(rule: Destination): boolean {
    const isNamed = rule.host.startsWith("*.")
      ? this.host.endsWith(rule.host.slice(1)) && !this.isAddress
      : rule.machine === this.machine;
    return isNamed && (!this.port || !rule.port || rule.port === this.port);
  }

  toString(): string {
    if (!this.port) return this.host;
    return this.host.includes(":") ? `[${this.host}]:${this.port}` : `${this.host}:${this.port}`;
  }
}

function canonical(host: string): string {
  const bare = host.replace(/^\[(.*)\]$/, "$1");
  if (isIP(bare) === 6)
    return new SocketAddress({ address: bare, family: "ipv6" }).address.replace(/^::ffff:(?=.*\.)/, "");
  return (/\P{ASCII}/u.test(bare) ? domainToASCII(bare) || bare : bare).toLowerCase().replace(/\.$/, "");
}
