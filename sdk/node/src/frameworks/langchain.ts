/** LangChain's tools. LangChain still validates the input, runs callbacks and builds the message. */

import { cannotPause, dispatch, errorText } from "../mocking/dispatch.js";
import { around } from "../patching.js";
import type { ToolSpec } from "../spec.js";
import { type Callable, field, type Fields, isAsyncIterable, isObject, isPlain, listed, toText } from "../values.js";
import { type Class, type Framework, moduleBeside } from "./framework.js";
import { countToolNodes, countTools, vetOffers } from "./langchain-offers.js";
import { loadedLangGraph, pregels } from "./langgraph/module.js";
import { declares } from "./schemas.js";

interface Tool {
  name: string;
  schema?: unknown;
  responseFormat?: string;
}

const intercepted = new WeakSet<Tool>();

export const langchain: Framework = {
  package: "@langchain/core",
  runsTools: true,
  hooks: {
    BaseChatModel: vetOffers,
    StructuredTool(tool: Class, file) {
      countTools(tool);
      // Each subclass has its own `_call`, so it is wrapped on the tool, when that is first called.
      around<Tool>(tool.prototype, "call", function (call, ...args) {
        if (!intercepted.has(this)) {
          intercepted.add(this);
          around(this, "_call", (real, input, manager, config) => {
            return run(this, input, field(field(config, "toolCall"), "id"), file, () => real(input, manager, config));
          });
        }
        return call(...args);
      });
    },
    // What `runnable.asTool()` returns.
    RunnableToolLike(tool: Class, file) {
      countTools(tool);
      around<Tool>(tool.prototype, "invoke", function (invoke, input, ...rest) {
        const call = field(input, "type") === "tool_call" ? input : { args: input };
        return run(this, field(call, "args"), field(call, "id"), file, () => invoke(input, ...rest));
      });
    },
  },
};

/** `createAgent`, which has a `ToolNode` of its own. */
export const langchainAgents: Framework = {
  package: "langchain",
  runsTools: false,
  hooks: { ToolNode: countToolNodes },
};

async function run(tool: Tool, input: unknown, callId: unknown, file: string, real: Callable): Promise<unknown> {
  const hasArtifact = tool.responseFormat === "content_and_artifact";
  const shaped = (content: unknown, artifact?: unknown) => (hasArtifact ? [content, artifact] : content);
  const message = async (fields: Fields) => {
    const { ToolMessage } = await moduleBeside<{ ToolMessage: new (fields: Fields) => object }>(
      file,
      "../messages/tool",
    );
    return new ToolMessage({ name: tool.name, tool_call_id: callId, ...fields });
  };
  const failed = async (content: string) => shaped(callId ? await message({ content, status: "error" }) : content);
  let update: Fields | undefined;
  return await dispatch(tool.name, {
    arguments: (spec) => (isObject(input) || input === undefined ? input : { [soleArgument(spec)]: input }),
    accepts: (name) => declares(tool.schema, name),
    real: () => finished(real()),
    observable: (returned) =>
      hasArtifact && Array.isArray(returned)
        ? { content: returned[0] as unknown, artifact: returned[1] as unknown }
        : contentOf(returned),
    presentError: (error) => failed(errorText(error)),
    pause: { ask: (question) => interrupt(tool, question), presentRefusal: failed },
    writeState(updates) {
      update = updates;
      return Boolean(callId && pregels.firstFile);
    },
    async present(result) {
      const isSplit = hasArtifact && isPlain(result) && Object.keys(result).sort().join() === "artifact,content";
      const [content, artifact] = isSplit
        ? [result.content, result.artifact]
        : [result, hasArtifact ? result : undefined];
      if (!callId) return shaped(hasArtifact ? toText(content) : content, artifact);
      // As text: LangChain would take an empty list, or one of records with a `type`, for content blocks.
      const langGraph = update && (await loadedLangGraph());
      if (!langGraph) return shaped(toText(content), artifact);
      const messages = [await message({ content: toText(content), artifact, status: "success" })];
      return shaped(new langGraph.Command({ update: { ...update, messages } }));
    },
  });
}

async function interrupt(tool: Tool, question: Fields): Promise<unknown> {
  const langGraph = (await loadedLangGraph()) ?? cannotPause(tool.name);
  try {
    return langGraph.interrupt(question);
  } catch (error) {
    if (field(error, "is_bubble_up")) throw error;
    return cannotPause(tool.name); // It was called outside a graph, or in one with no checkpointer.
  }
}

/** For a tool that takes one text, which LangChain passes without its name. */
const soleArgument = ({ arguments: declared }: ToolSpec) =>
  declared.size === 1 ? [...declared.keys()].join() : "input";

/** A tool may yield progress, and then return its result. */
async function finished(returned: unknown): Promise<unknown> {
  const value: unknown = await returned;
  if (!isAsyncIterable(value) || !("next" in value)) return value;
  for (const steps = value[Symbol.asyncIterator](); ;) {
    const step = await steps.next();
    if (step.done) return step.value;
  }
}

/** The result in a `ToolMessage`, or in the one that a `Command` carries. */
function contentOf(returned: unknown): unknown {
  const messages = [returned, ...listed(field(field(returned, "update"), "messages"))];
  return (
    field(
      messages.findLast((message) => field(message, "tool_call_id")),
      "content",
    ) ?? returned
  );
}
