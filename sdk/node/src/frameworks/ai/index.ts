/** Vercel's AI SDK. Its agents call `generateText` and `streamText` too. */

import type { Framework } from "../framework.js";
import { interceptingTools } from "./tools.js";
import { drive, isAgent, isResult, replyIn } from "./turns.js";

export const ai: Framework = {
  package: "ai",
  runsTools: true,
  hooks: { generateText: interceptingTools, streamText: interceptingTools, streamTextLowMemory: interceptingTools },
  drive: (agent, turn, options) => (isAgent(agent) ? drive(agent, turn, options) : undefined),
  replyIn: (returned, isPipeline) => (isResult(returned) ? replyIn(returned, isPipeline) : undefined),
};
