/** The user's HTTP proxies, which the agent may use to reach allowed hosts only. */

import { Destination } from "./hosts.js";

const VARIABLES = ["http_proxy", "https_proxy", "all_proxy", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"];
const REQUEST = /^(?:CONNECT (\S+) HTTP\/1|[A-Z]+ ([A-Za-z]+:\/\/[^\s/?#]+))/;

/** Read each time, as the agent may load a `.env` file. Only plain HTTP proxies: their requests can be read. */
export function configuredProxies(): Destination[] {
  const urls = VARIABLES.flatMap((name) => parsedUrl(process.env[name] ?? "") ?? []);
  return urls.filter(({ protocol }) => protocol === "http:").map(destinationOf);
}

/** The host that `data` asks a proxy for, if it is the start of a request. */
export function requested(data: string): Destination | undefined {
  const [, authority, target = authority] = REQUEST.exec(data) ?? [];
  if (!target) return undefined;
  const url = parsedUrl(target);
  return url ? destinationOf(url) : new Destination(target.replace(/.*@/, ""));
}

const parsedUrl = (text: string) => URL.parse(text.includes("://") ? text : `http://${text}`);

function destinationOf({ hostname, port, protocol }: URL): Destination {
  return new Destination(hostname, port || (["https:", "wss:"].includes(protocol) ? 443 : 80));
}
