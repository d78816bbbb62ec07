import { specOf, stop } from "../../backend.js";
import { unmockable } from "../../errors.js";
import { dispatch, writingTo } from "../../mocking/dispatch.js";
import { hold } from "../../mocking/ledger.js";
import { type Callable, field, type Fields, isAsyncIterable, isCallable, isObject } from "../../values.js";
import { declares } from "../schemas.js";
import { watchingBareTools } from "./bare-tools.js";

/** `generate`, with each tool that it is given dispatched under its key. */
export function interceptingTools(generate: Callable, isStream: boolean): Callable {
  return (options, ...rest) => {
    if (!isObject(options) || !isObject(options.tools)) return generate(options, ...rest);
    Object.keys(options.tools).forEach(hold);
    const tools = Object.entries(options.tools).map(([name, tool]) => [
      name,
      isObject(tool) ? standIn(name, tool) : tool,
    ]);
    return watchingBareTools(
      (given) => generate(given, ...rest),
      options,
      Object.fromEntries(tools) as Fields,
      isStream,
    );
  };
}

/** A copy, as the tool itself may be held under other keys. */
function standIn(name: string, tool: Fields): Fields {
  const { execute } = tool;
  if (!isCallable(execute)) {
    const isHosted = String(tool.type).startsWith("provider");
    return isHosted && specOf(name)?.isMock ? stop(unmockable(name, "the model's provider runs it")) : tool;
  }
  const value = (input: unknown, options: unknown) =>
    dispatch(name, {
      arguments: () => input,
      accepts: (argument) =>
        declares(field(tool.inputSchema, "shape") ? tool.inputSchema : field(tool.inputSchema, "jsonSchema"), argument),
      real: () => lastOf(execute.call(tool, input, options)),
      writeState: writingTo(field(options, "context", "experimental_context")),
      presentError(error) {
        // The SDK makes what is thrown the call's error result, and shows the model its name too.
        throw new Error(error.message);
      },
    });
  const members = { ...Object.getOwnPropertyDescriptors(tool), execute: { value, enumerable: true } };
  return Object.create(Object.getPrototypeOf(tool) as object | null, members) as Fields;
}

/** A tool may yield preliminary results. The model sees only the last. */
async function lastOf(returned: unknown): Promise<unknown> {
  if (!isAsyncIterable(returned)) return returned;
  let last: unknown;
  for await (last of returned);
  return last;
}
