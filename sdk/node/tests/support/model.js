// A scripted model on loopback, behind OpenAI's Chat Completions and Responses APIs.
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

export const call = (name, args = {}) => ({ name, arguments: JSON.stringify(args) });

/**
 * `script` has, for each thing that the user may say, the model's steps: calls, and then a text.
 * In that, `{result}` is the last tool's result. `requests` gathers each conversation that the model was sent.
 */
export async function startModel(t, script) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const body = await json(request);
    const messages = (body.messages ?? body.input).map(readMessage);
    requests.push({ messages, body });
    const asked = messages.findLastIndex(({ role }) => role === "user");
    const results = messages.slice(asked).filter(({ role }) => role === "tool");
    const step = script[messages[asked].text]?.[results.length] ?? `Nothing is scripted for ${messages[asked].text}`;
    const said = typeof step === "string" ? step.replace("{result}", () => results.at(-1).text) : undefined;
    const reply = { id: `r${requests.length}`, model: body.model, said, call: said ? undefined : step };
    response.setHeader("Content-Type", body.stream ? "text/event-stream" : "application/json");
    response.end(body.stream ? stream(reply) : JSON.stringify(body.messages ? completion(reply) : responseOf(reply)));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close());
  return {
    requests,
    env: { OPENAI_BASE_URL: `http://127.0.0.1:${server.address().port}/v1`, OPENAI_API_KEY: "scripted" },
  };
}

function readMessage(message) {
  const content = message.content ?? message.output ?? "";
  const text = typeof content === "string" ? content : content.map((part) => part.text ?? "").join("");
  return { role: message.type === "function_call_output" ? "tool" : (message.role ?? "assistant"), text };
}

function completion({ id, model, said, call }, key = "message") {
  const calls = call && [{ index: 0, id: `call_${id}`, type: "function", function: call }];
  const message = { role: "assistant", content: said ?? null, tool_calls: calls };
  const choices = [{ index: 0, [key]: message, finish_reason: call ? "tool_calls" : "stop" }];
  return { id, model, created: 0, choices, usage: { prompt_tokens: 10, completion_tokens: 2, total_tokens: 12 } };
}

const stream = (reply) => `data: ${JSON.stringify(completion(reply, "delta"))}\n\ndata: [DONE]\n\n`;

function responseOf({ id, model, said, call }) {
  const item = call
    ? { type: "function_call", call_id: `call_${id}`, ...call }
    : { type: "message", role: "assistant", content: [{ type: "output_text", text: said, annotations: [] }] };
  const output = [{ id: `item_${id}`, status: "completed", ...item }];
  return {
    id,
    model,
    object: "response",
    status: "completed",
    output,
    usage: { input_tokens: 10, output_tokens: 2, total_tokens: 12 },
  };
}
