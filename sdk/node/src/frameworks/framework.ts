import { createRequire } from "node:module";
import { dirname, extname, join } from "node:path";
import { pathToFileURL } from "node:url";
import type { AgentOptions, Reply, Turn } from "../driving/turn.js";

export interface Framework {
  readonly package: string;
  /** By the name of a top-level declaration in the package. What a hook returns, if anything, replaces it. */
  readonly hooks: Record<string, (value: never, file: string) => unknown>;
  /** Whether its hooks are where the framework's tools are intercepted. */
  readonly runsTools: boolean;
  /** Gives nothing for another framework's agent. */
  drive?(agent: unknown, turn: Turn, options: AgentOptions): Promise<Reply> | undefined;
  /** Gives nothing for what is not a result of this framework's. */
  replyIn?(returned: unknown, isPipeline: boolean): Promise<Reply> | undefined;
}

export interface Class<Instance = object> {
  new (...args: never[]): Instance;
  prototype: Instance;
}

/** Another module of the same copy and the same build of a package as `file`. `path` has no ending. */
export async function moduleBeside<Exports>(file: string, path: string): Promise<Exports> {
  const sibling = join(dirname(file), path + extname(file));
  const require = createRequire(file);
  return (file in require.cache ? require(sibling) : await import(pathToFileURL(sibling).href)) as Exports;
}

/** The copies of one class that have been loaded. A package's ES and CommonJS builds each have their own. */
export class Copies {
  readonly #files = new Map<Class, string>();

  add(copy: Class, file: string): void {
    this.#files.set(copy, file);
  }

  /** The file that defines the class of `instance`, if that is one of these. */
  fileOf(instance: unknown): string | undefined {
    return this.#files.entries().find(([copy]) => instance instanceof copy)?.[1];
  }

  get firstFile(): string | undefined {
    return this.#files.values().next().value;
  }
}
