/** Tools are intercepted at `execute`, so the SDK still validates, asks for approval and runs guardrails and hooks. */

import { specOf, stop } from "../../backend.js";
import { unknownTools, unmockable } from "../../errors.js";
import { dispatch, errorText, writingTo } from "../../mocking/dispatch.js";
import { hold } from "../../mocking/ledger.js";
import { around } from "../../patching.js";
import { type Callable, field, type Fields, parsed } from "../../values.js";
import type { Class } from "../framework.js";
import { declares } from "../schemas.js";

interface Tool extends Fields {
  type: string;
  name: string;
}

/** The `invoke` of each tool that is intercepted. A copy of a tool, as a namespace makes, shares it. */
const intercepted = new WeakSet<object>();
let isBuildingAgentTool = false;

/** The SDK's `tool`, through which an MCP server's tools and `asTool` go too. */
export function interceptingExecute(build: Callable): Callable {
  return (given) => {
    const options = given as { name?: string; execute: Callable };
    const isAgent = isBuildingAgentTool;
    const execute = (input: unknown, context: unknown, details: unknown) => {
      const real = () => options.execute(input, context, details);
      // An agent's own tools have modes, so it needs none.
      return isAgent && !specOf(tool.name) ? real() : run(tool, input, context, real);
    };
    const tool = build({ ...options, name: options.name || options.execute.name, execute }) as Tool;
    intercepted.add(tool.invoke as object);
    hold(tool.name);
    return tool;
  };
}

export function hookAgents({ prototype }: Class): void {
  around(prototype, "asTool", (asTool, ...args) => {
    isBuildingAgentTool = true;
    try {
      return asTool(...args);
    } finally {
      isBuildingAgentTool = false;
    }
  });
  around(prototype, "getAllTools", async (getAllTools, ...args) => {
    const tools = (await getAllTools(...args)) as Tool[];
    tools.forEach(vet);
    return tools;
  });
}

/** Before the model is offered a tool. */
function vet(tool: Tool): void {
  if (tool.type === "function") {
    hold(tool.name);
    if (intercepted.has(tool.invoke as object)) return;
    around(tool, "invoke", (invoke, context, input, details) =>
      run(tool, parsed(input), context, () => invoke(context, input, details)),
    );
    intercepted.add(tool.invoke as object);
    return;
  }
  const spec = specOf(tool.name);
  if (spec?.isMock) stop(unmockable(tool.name, "it is not a function tool"));
  // A search at the provider changes nothing. A shell, a computer or a remote MCP server may.
  const isHarmless = tool.type === "hosted_tool" && field(tool.providerData, "type") !== "mcp";
  if (!spec && !isHarmless) stop(unknownTools(tool.name));
}

function run(tool: Tool, input: unknown, runContext: unknown, real: Callable): unknown {
  return dispatch(tool.name, {
    arguments: () => input,
    accepts: (name) => declares(tool.parameters, name),
    real,
    writeState: writingTo(field(runContext, "context")),
    presentError(error) {
      // A text would not fit the schema, so the tool's `errorFunction` must word it.
      if (tool.outputSchema) throw error;
      return errorText(error);
    },
  });
}
