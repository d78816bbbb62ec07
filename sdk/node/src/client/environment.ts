import type { SessionAddress } from "../backend.js";
import type { Fields } from "../values.js";
import { Client } from "./http.js";
import { mockUrl, requiredVariable } from "./project.js";
import { type Records, Session, type ToolListing } from "./session.js";

/** The keys that open a session. What is given here comes over what the scenario gives. */
export interface OpenOptions {
  scenario?: string;
  state?: Records;
  context?: Fields;
  seed?: number;
  now?: Date | string;
  faults?: Fields[];
  ttl_seconds?: number;
  id?: string;
  revision?: string;
}

/** A deployed mock, at its stable `/mock/<env_id>/` URL. */
export class Environment {
  readonly url: string;
  readonly #token: string;
  readonly #client: Client;

  /** By default, the project's environment on the service at `MOCKYARD_URL`, with `MOCKYARD_TOKEN`. */
  constructor(url = mockUrl(), token = requiredVariable("MOCKYARD_TOKEN")) {
    this.url = url.replace(/\/*$/, "/");
    this.#token = token;
    this.#client = new Client(url, token);
  }

  async tools(): Promise<ToolListing[]> {
    return (await this.#client.request<{ tools: ToolListing[] }>("GET", "/")).tools;
  }

  /** Opens a private copy of the world. */
  async open(options: OpenOptions = {}): Promise<Session> {
    const { url, token } = await this.#client.request<SessionAddress>("POST", "/sessions", { body: options });
    return new Session(url, token, { workspaceToken: this.#token });
  }
}
