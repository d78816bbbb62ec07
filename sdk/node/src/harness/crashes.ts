/** What would end an ordinary Node process fails the step in progress, and this process goes on. */

import { inspect } from "node:util";
import { SDK_FOLDER } from "../loader/files.js";
import { isError } from "../values.js";

let failStep: ((error: unknown) => void) | undefined;

class ProcessExit extends Error {
  override readonly name = "ProcessExit";
}

export function catchCrashes(): void {
  const crash = (error: unknown) => (failStep ? failStep(error) : console.error(error));
  // An unhandled rejection comes here too, unless the agent listens for those.
  process.on("uncaughtException", crash);
  process.exit = (code) => {
    const error = new ProcessExit(String(code ?? 0));
    crash(error);
    throw error;
  };
  // A print that fails must not come back here, to be printed.
  for (const stream of [process.stdout, process.stderr]) stream.on("error", () => undefined);
}

/** The result of `step`, unless something crashes first. */
export function supervised<T>(step: () => T): Promise<Awaited<T>> {
  const { promise, resolve, reject } = Promise.withResolvers<Awaited<T>>();
  failStep = reject;
  Promise.try(step).then(resolve, reject);
  return promise.finally(() => (failStep = undefined));
}

export const summary = (error: unknown): string =>
  isError(error) ? `${error.name}: ${error.message}` : inspect(error);

/** The stack and its causes, without the SDK's frames and Node's. */
export function traceback(error: unknown, depth = 0): string {
  if (!isError(error)) return summary(error);
  const isNoise = (line: string) =>
    /^\s+at /.test(line) && [SDK_FOLDER, "node:internal/", "Promise.try"].some((sign) => line.includes(sign));
  const lines = (error.stack ?? summary(error)).split("\n").filter((line) => !isNoise(line));
  if (error.cause !== undefined && depth < 5) lines.push(`Caused by: ${traceback(error.cause, depth + 1)}`);
  return lines.join("\n");
}

/** The summary, and where in the agent it happened. */
export function located(error: unknown): string {
  const frame = /^\s+(at .*)/m.exec(traceback(error))?.[1];
  return frame ? `${summary(error)}, ${frame}` : summary(error);
}
