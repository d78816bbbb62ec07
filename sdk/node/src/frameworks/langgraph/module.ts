/** What is used of LangGraph, from the copy that the agent loaded. */

import type { Config } from "../../driving/turn.js";
import type { Fields } from "../../values.js";
import { Copies, moduleBeside } from "../framework.js";

export interface LangGraph {
  Command: new (fields: Fields) => object;
  interrupt: (value: unknown) => unknown;
  MemorySaver: new () => object;
  InMemoryStore: new () => object;
}

export interface Snapshot {
  values: Fields;
  next: string[];
  config: Fields;
  tasks: { name: string; interrupts: { id?: string; value?: unknown }[]; state?: Partial<Snapshot> }[];
}

export interface Graph {
  checkpointer?: unknown;
  store?: unknown;
  channels: Record<string, { lc_graph_name?: string } | undefined>;
  nodes: Record<string, { bound?: { tools?: { name: string }[] } }>;
  getState(config: Config, options: { subgraphs: boolean }): Promise<Snapshot>;
  updateState(config: Fields, values: Fields, asNode?: string): Promise<unknown>;
  getSubgraphs(): Iterable<[string, Graph]>;
  invoke(input: unknown, config: Fields): Promise<unknown>;
}

/** The class of compiled graphs. */
export const pregels = new Copies();

export const langGraphAt = (pregelFile: string): Promise<LangGraph> => moduleBeside(pregelFile, "../index");

export const loadedLangGraph = async (): Promise<LangGraph | undefined> =>
  pregels.firstFile ? langGraphAt(pregels.firstFile) : undefined;
