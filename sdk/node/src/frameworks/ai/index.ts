/** Vercel's AI SDK. Its agents call `generateText` and `streamText` too. */

import type { Callable } from "../../values.js";
import type { Framework } from "../framework.js";
import { unwatched } from "./bare-tools.js";
import { interceptingTools } from "./tools.js";
import { drive, isAgent, isResult, replyIn } from "./turns.js";

export const ai: Framework = {
  package: "ai",
  runsTools: true,
  hooks: {
    generateText: (generate: Callable) => interceptingTools(generate, false),
    streamText: (stream: Callable) => interceptingTools(stream, true),
    streamTextLowMemory: (stream: Callable) => interceptingTools(stream, true),
  },
  drive: (agent, turn, options) => (isAgent(agent) ? drive(agent, turn, options) : undefined),
  replyIn: (returned, isPipeline) => (isResult(returned) ? replyIn(unwatched(returned), isPipeline) : undefined),
};
