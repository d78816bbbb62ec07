/** LangGraph.js, and LangChain's `createAgent`. Their tools are LangChain's. */

import { field, isCallable, isObject } from "../../values.js";
import type { Class, Framework } from "../framework.js";
import { countToolNodes } from "../langchain-offers.js";
import { type Graph, langGraphAt, pregels } from "./module.js";
import { drive } from "./turns.js";

export const langgraph: Framework = {
  package: "@langchain/langgraph",
  runsTools: false,
  hooks: { Pregel: (pregel: Class, file) => pregels.add(pregel, file), ToolNode: countToolNodes },
  drive(agent, turn, options) {
    const entry = isObject(agent) && isCallable(agent.compile) ? agent.compile() : agent;
    // `createAgent` returns a wrapper, which has defaults of its own to add to each call.
    const graph = pregels.fileOf(entry) ? entry : field(entry, "graph");
    const file = pregels.fileOf(graph);
    if (!file) return undefined;
    return langGraphAt(file).then((module) =>
      drive({ module, graph: graph as Graph, entry: entry as Graph }, turn, options),
    );
  },
};
