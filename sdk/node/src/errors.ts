/** A tool's own refusal, such as "invoice not found": what an agent should see. */
export class ToolError extends Error {
  override readonly name = "ToolError";
  readonly code: string;

  constructor(code: string, message: string) {
    super(message);
    this.code = code;
  }
}

/** A failure of the service or of a handler, which is never the agent's fault. */
export class ServiceError extends Error {
  override readonly name = "ServiceError";
  readonly code: string;
  readonly hint: string | undefined;
  /** The HTTP status, if there was an answer. */
  readonly status: number | undefined;

  constructor(code: string, message: string, details: { hint?: string; status?: number; cause?: unknown } = {}) {
    super(message, details);
    this.code = code;
    this.hint = details.hint;
    this.status = details.status;
  }
}

export type ProblemKind = "import_failed" | "not_intercepted" | "unknown_tool" | "invalid_harness" | "attempt_failed";

/** A fault in how the agent is hooked up, and not in the agent. */
export class HarnessError extends Error {
  override readonly name = "HarnessError";
  readonly kind: ProblemKind;
  readonly hint: string | undefined;

  constructor(kind: ProblemKind, message: string, hint?: string) {
    super(message);
    this.kind = kind;
    this.hint = hint;
  }
}

export function unknownTools(...names: string[]): HarnessError {
  return new HarnessError(
    "unknown_tool",
    `the agent has ${names.length === 1 ? "a tool" : "tools"} that the config lacks: ${names.join(", ")}`,
    "Add each under `tools` in plurai.config.yaml, with `mode: mock`, `real` or `observe`.",
  );
}

export function carriedOutInline(names: string[], reason: string): HarnessError {
  return new HarnessError(
    "not_intercepted",
    names.map((name) => `the real code of the mock tool ${name} could run, as ${reason}`).join("; "),
    "Move its code into a function of the tool's name, or `route` to the function that has it, and import that " +
      "file in the harness. Give it `mode: real` to let it run. If its calls run no code, say so with `tool(name)`.",
  );
}

export function unmockable(name: string, reason: string): HarnessError {
  return new HarnessError(
    "not_intercepted",
    `${name} cannot be mocked, as ${reason}`,
    "Give it `mode: real`, or remove it.",
  );
}
