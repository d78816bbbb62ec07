/** The frameworks. None is imported here: each is hooked as the agent loads it, in whichever build. */

import { replaceBinding } from "../loader/index.js";
import type { Binding } from "../loader/plan.js";
import { ai } from "./ai/index.js";
import type { Framework } from "./framework.js";
import { langchain, langchainAgents } from "./langchain.js";
import { langgraph } from "./langgraph/index.js";
import { openaiAgents } from "./openai-agents/index.js";

export const frameworks: readonly Framework[] = [ai, langchain, langchainAgents, langgraph, openaiAgents];

export const frameworkDeclarations = Object.fromEntries(
  frameworks.map(({ package: name, hooks }) => [name, Object.keys(hooks)]),
);

const hooked = new Set<Framework>();

/** Whether the agent has loaded a framework whose tools are intercepted. */
export const isAnyHooked = (): boolean => hooked.values().some(({ runsTools }) => runsTools);

export function hookFramework(binding: Binding): void {
  for (const framework of frameworks.filter(({ package: name }) => name === binding.owner)) {
    replaceBinding(binding, (value) => framework.hooks[binding.name]?.(value as never, binding.file) ?? value);
    hooked.add(framework);
  }
}
