/** The runner's messages, as docs/protocol.md has them. */

import type { SessionAddress } from "../backend.js";
import type { Payload } from "../driving/turn.js";
import type { HostRule } from "../egress/hosts.js";
import type { ToolEntry } from "../spec.js";
import type { Fields, Json } from "../values.js";

export const PROTOCOL = 1;

export interface Stubs {
  modules?: string[];
  attributes?: string[];
  env?: Record<string, string>;
}

export interface Load {
  type: "load";
  protocol: number;
  harness: string;
  compiler?: string[];
  framework?: string | null;
  shape?: "dialog" | "pipeline";
  tools: Record<string, ToolEntry>;
  stubs?: Stubs | null;
  allow_hosts?: HostRule[] | null;
  needs_reset?: boolean;
}

export interface Begin {
  type: "begin";
  thread_id: string;
  context?: Fields | null;
  session: SessionAddress;
  slot: number;
  state?: Json;
}

export interface TurnRequest {
  type: "turn";
  payload: Payload;
  traceparent?: string | null;
}

export type Request = Load | Begin | TurnRequest | { type: "end" };

export interface Answer {
  type: "answer";
  id: number;
  result?: Json;
  error?: { code: string; message: string } | null;
  failure?: string | null;
}

/** What the harness sends. */
export interface Message extends Fields {
  type: string;
}
