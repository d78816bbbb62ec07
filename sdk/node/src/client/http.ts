import { setTimeout as sleep } from "node:timers/promises";
import { ServiceError } from "../errors.js";
import { traceHeaders } from "../tracing.js";
import { field, isObject, parsed } from "../values.js";

// Longer than the longest delay that a fault may have.
const TIMEOUT_MS = 150_000;
const RETRY_PAUSES_MS = [0, 100, 200, 500, 1000, 2000];
const LONGEST_PAUSE_MS = 30_000;
const BUSY = [429, 502, 503, 504];
const DROPPED: unknown[] = ["ECONNREFUSED", "ECONNRESET", "EPIPE", "UND_ERR_SOCKET"];

export interface RequestOptions {
  body?: unknown;
  headers?: Record<string, string>;
  /** Whether it is sent again if it is dropped or the service is busy. */
  repeatable?: boolean;
}

/** Sends JSON to the paths below one URL, with one token. */
export class Client {
  readonly #url: string;
  readonly #token: string;

  constructor(url: string, token: string) {
    if (!/^https?:\/\//i.test(url) || !URL.canParse(url)) throw new TypeError(`${url} is not an http or https URL`);
    this.#url = url.replace(/\/+$/, "");
    this.#token = token;
  }

  async request<T>(
    method: string,
    path: string,
    { body, headers, repeatable = true }: RequestOptions = {},
  ): Promise<T> {
    const init: RequestInit = {
      method,
      redirect: "manual",
      body: JSON.stringify(body, refuseInexact),
      headers: {
        Authorization: `Bearer ${this.#token}`,
        "Content-Type": "application/json",
        ...traceHeaders(),
        ...headers,
      },
    };
    const pauses = repeatable ? [...RETRY_PAUSES_MS] : [];
    for (;;) {
      const pause = pauses.shift();
      const reply = await exchange(this.#url + path, init);
      if (reply instanceof ServiceError) {
        if (pause === undefined || !DROPPED.includes(field(reply.cause, "code"))) throw reply;
        await sleep(pause);
      } else {
        if (pause === undefined || !BUSY.includes(reply.status)) return read(reply) as T;
        await sleep(
          /^\d+$/.test(reply.retryAfter) ? Math.min(Number(reply.retryAfter) * 1000, LONGEST_PAUSE_MS) : pause,
        );
      }
    }
  }
}

interface Reply {
  status: number;
  retryAfter: string;
  text: string;
}

async function exchange(url: string, init: RequestInit): Promise<Reply | ServiceError> {
  try {
    const response = await fetch(url, { ...init, signal: AbortSignal.timeout(TIMEOUT_MS) });
    return {
      status: response.status,
      retryAfter: response.headers.get("Retry-After") ?? "",
      text: await response.text(),
    };
  } catch (error) {
    // fetch says only "fetch failed", and keeps the reason as the cause.
    const cause = field(error, "cause") ?? error;
    return new ServiceError("unreachable", `${new URL(url).host} did not answer: ${String(cause)}`, { cause });
  }
}

function read({ status, text }: Reply): unknown {
  const document = parsed(text);
  if (status >= 200 && status < 300 && (isObject(document) || !text)) return document;
  const [code, message, hint] = ["code", "message", "hint"].map((key) => field(field(document, "error"), key));
  if (typeof code === "string" && typeof message === "string") {
    throw new ServiceError(code, message, { hint: hint as string | undefined, status });
  }
  throw new ServiceError("unexpected_reply", `the answer is not Mockyard's: status ${status}, ${text.slice(0, 200)}`, {
    status,
  });
}

/** `JSON.stringify` would send null. */
function refuseInexact(_: string, value: unknown): unknown {
  if (typeof value === "number" && !Number.isFinite(value)) throw new RangeError(`${value} cannot be sent as JSON`);
  return value;
}
