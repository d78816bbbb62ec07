import { attemptFor } from "../backend.js";
import { type Fields, toText } from "../values.js";

/** A part of a message, in the form of OpenAI's chat API. */
export type Part =
  | { type: "text"; text: string }
  | { type: "image_url"; image_url: { url: string } }
  | { type: "file"; file: { file_data: string; filename?: string } };

export interface Payload {
  /** Absent when the agent opens. */
  message?: string;
  parts?: Part[];
  context?: Fields;
  interrupt_choice?: unknown;
  /** A pipeline's. */
  input?: unknown;
}

export interface Config {
  /** The scenario's context, and an id that is unique to the attempt. */
  configurable: Fields & { thread_id: string };
}

export interface Reply {
  /** It may be the whole history: only what is new counts. */
  messages?: unknown[];
  output?: unknown;
  interrupt?: unknown;
  render_actions?: unknown[];
  tool_trail?: unknown[];
  usage?: unknown[];
}

/** What is not named here goes to the framework's own call. */
export interface AgentOptions extends Fields {
  /** For a graph: more input to send with each message. */
  state?: Fields;
  /** For a graph with no `messages`: the key that takes the user's words. */
  message?: string;
  /** For a graph with no `messages`: the key that holds the answer. */
  reply?: string;
}

export interface Attachment {
  /** A data URL, or an image's address. */
  url: string;
  /** Absent for an image. */
  filename?: string;
}

/** One turn, as an adapter needs it. */
export class Turn {
  readonly payload: Payload;
  readonly config: Config;

  constructor(payload: Payload, config: Config) {
    this.payload = payload;
    this.config = config;
  }

  get context(): Fields {
    return structuredClone(this.payload.context ?? {});
  }

  get isPipeline(): boolean {
    return "input" in this.payload;
  }

  /** The user's words, or a pipeline's input as text. Absent when the agent opens. */
  get text(): string | undefined {
    const said = this.payload.message ?? this.payload.input ?? this.payload.interrupt_choice;
    return said === undefined ? undefined : toText(said);
  }

  /** The answer to a pending interrupt. */
  get choice(): unknown {
    return this.payload.interrupt_choice ?? this.payload.message;
  }

  get attachments(): Attachment[] {
    return (this.payload.parts ?? []).flatMap((part) => {
      if (part.type === "text") return [];
      return part.type === "file"
        ? { url: part.file.file_data, filename: part.file.filename ?? "file" }
        : part.image_url;
    });
  }

  /** The user's message in the form of OpenAI's chat API, if there is one. */
  get said(): Fields[] {
    const content = this.attachments.length > 0 ? this.payload.parts : this.text;
    return content === undefined ? [] : [{ role: "user", content }];
  }

  /** What `make` returned when this conversation first asked for `key`. */
  keep<T>(key: string, make: () => T): T {
    return keep(`${key} ${this.config.configurable.thread_id}`, make);
  }
}

/** What `factory` returned when this attempt first called it, with the scenario's context. */
export function once<T>(factory: (context: Fields) => T): T {
  // A function in `invokeAgent` is a new one in each turn, with the same source.
  const key = `once ${factory.name} ${Function.prototype.toString.call(factory)}`;
  return keep(key, () => factory(structuredClone(attemptFor("once()").context)));
}

function keep<T>(key: unknown, make: () => T): T {
  return attemptFor("keeping a conversation").kept.getOrInsertComputed(key, () => make()) as T;
}
