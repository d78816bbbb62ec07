/** The OpenAI Agents SDK. */

import { type Class, Copies, type Framework } from "../framework.js";
import { hookAgents, interceptingExecute } from "./tools.js";
import { drive, isResult, replyIn } from "./turns.js";

const agents = new Copies();

export const openaiAgents: Framework = {
  package: "@openai/agents-core",
  runsTools: true,
  hooks: {
    tool: interceptingExecute,
    Agent(agent: Class, file) {
      agents.add(agent, file);
      hookAgents(agent);
    },
  },
  drive(agent, turn, options) {
    const file = agents.fileOf(agent);
    return file ? drive(file, agent, turn, options) : undefined;
  },
  replyIn: (returned, isPipeline) => (isResult(returned) ? replyIn(returned, isPipeline) : undefined),
};
