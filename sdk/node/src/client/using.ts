import { type Backend, entered } from "../backend.js";
import { ToolError } from "../errors.js";
import { ToolSpec } from "../spec.js";
import type { Session } from "./session.js";

/** Does `work` with the calls of wrapped tools going to `session`, outside `mockyard run`. */
export async function using<T>(session: Session, work: () => T): Promise<Awaited<T>> {
  const [tools, context] = await Promise.all([session.tools(), session.context()]);
  const backend: Backend = {
    tools: new Map(tools.map((tool) => [tool.name, new ToolSpec(tool.name, tool)])),
    attempt: { context, session: { url: session.url, token: session.token }, kept: new Map() },
    trail: [],
    call: (tool, args) => ({ later: () => session.call(tool, args as object).catch(asOutcome) }),
    observe: (tool, args, outcome) => ({ later: () => session.observe(tool, args as object, outcome) }),
    notice(kind, subject) {
      process.emitWarning(`${kind}: ${subject}`);
    },
    stop(problem) {
      throw problem;
    },
  };
  return await entered.run(backend, work);
}

function asOutcome(error: unknown): ToolError {
  if (error instanceof ToolError) return error;
  throw error;
}
