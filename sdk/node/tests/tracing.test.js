// A traced run, with the real OpenTelemetry SDK in the agent.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { test } from "node:test";
import { echoing, evaluate, mock, probe } from "./support/probe.js";

const SET_UP = `
  import { writeFileSync } from "node:fs";
  import { BatchSpanProcessor, NodeTracerProvider } from "@opentelemetry/sdk-trace-node";
  const exporter = {
    export([span], done) {
      writeFileSync("span.json", JSON.stringify({ ...span.spanContext(), parentId: span.parentSpanContext.spanId }));
      done({ code: 0 });
    },
  };
  const provider = new NodeTracerProvider({ spanProcessors: [new BatchSpanProcessor(exporter)] });
  provider.register();
  const ping = mockyard.tool("ping");
  const traced = () => provider.getTracer("agent").startActiveSpan("think", (span) => ping().finally(() => span.end()));`;

test("the agent's span is flushed, under the turn's and over the tool call's", async (t) => {
  let exported = "";
  const collector = createServer(async (request, response) => {
    const body = await buffer(request);
    exported += body.toString("hex");
    response.end();
  });
  await once(collector.listen(0, "127.0.0.1"), "listening");
  t.after(() => collector.close());
  const project = probe(t, SET_UP, { tools: { ping: mock() } }, { "plurai_sim/mocks.star": echoing("ping") });
  project.install("@opentelemetry/sdk-trace-node").env.OTEL_EXPORTER_OTLP_ENDPOINT =
    `http://127.0.0.1:${collector.address().port}`;

  await evaluate(project, "traced()");

  const { traceId, spanId, parentId } = JSON.parse(project.read("span.json"));
  // In OTLP's protobuf, a span's fields 1, 2 and 4 are its trace, its id and its parent.
  assert.match(exported, new RegExp(`0a10${traceId}1208${parentId}`));
  assert.match(exported, new RegExp(`0a10${traceId}1208.{16}(1a00)?2208${spanId}`));
});
