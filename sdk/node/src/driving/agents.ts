import { HarnessError } from "../errors.js";
import { frameworks } from "../frameworks/index.js";
import { defaultOf } from "../values.js";
import { type AgentOptions, type Config, type Payload, type Reply, Turn } from "./turn.js";

/** Gives a framework's agent, or a promise of one, this turn in the attempt's conversation. */
export async function runAgent(
  agent: unknown,
  payload: Payload,
  config: Config,
  options: AgentOptions = {},
): Promise<Reply> {
  const built: unknown = defaultOf(await agent);
  for (const framework of frameworks) {
    const reply = framework.drive?.(built, new Turn(payload, config), options);
    if (reply) return reply;
  }
  throw new HarnessError(
    "invalid_harness",
    `runAgent knows no framework whose agent is this ${built?.constructor?.name ?? String(built)}`,
    "For a function, use `runFunction`. For one that builds the agent, pass `once(build)`.",
  );
}
