export { getSession, getSimulationContext, type SessionAddress, toolTrail } from "./backend.js";
export { Environment, type OpenOptions } from "./client/environment.js";
export { type JournalEntry, type Records, Session, type SessionStatus, type ToolListing } from "./client/session.js";
export { using } from "./client/using.js";
export { runAgent } from "./driving/agents.js";
export { type FunctionOptions, runFunction } from "./driving/functions.js";
export { type AgentOptions, type Config, once, type Payload, type Reply } from "./driving/turn.js";
export { HarnessError, ServiceError, ToolError } from "./errors.js";
export { applyMocks, mockWrap, route, tool, type WrapOptions } from "./mocking/api.js";
