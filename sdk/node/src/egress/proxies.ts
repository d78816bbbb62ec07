/** The user's HTTP proxies, which the agent may use to reach allowed hosts only. */

import { Destination } from "./hosts.js";

const VARIABLES = ["http_proxy", "https_proxy", "all_proxy", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"];
const REQUEST = /^(?:CONNECT (\S+) HTTP\/1|[A-Z]+ ([A-Za-z]+:\/\/[^\s/?#]+))/;

/** Read each time, as the agent may load a `.env` file. Only plain HTTP proxies: their requests can be read. */
export function configuredProxies(): Destination[] {
  const urls = VARIABLES.flatMap((name) => process.env[name] || []).map(withScheme);
  return urls.filter((url) => /^http:/i.test(url) && URL.canParse(url)).map(destinationOf);
}

/** The host that `data` asks a proxy for, if it is the start of a request. */
export function requested(data: string): Destination | undefined {
  const [, authority, url = authority] = REQUEST.exec(data) ?? [];
  if (!url) return undefined;
  return URL.canParse(withScheme(url)) ? destinationOf(withScheme(url)) : new Destination(url.replace(/.*@/, ""));
}

const withScheme = (url: string) => (url.includes("://") ? url : `http://${url}`);

function destinationOf(url: string): Destination {
  const { hostname, port, protocol } = new URL(url);
  return new Destination(hostname, port || (["https:", "wss:"].includes(protocol) ? 443 : 80));
}
