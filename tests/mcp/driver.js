// Works the official TypeScript clients for clients.py: one JSON command a line in, one JSON reply a line out.
import { createInterface } from "node:readline";

import * as current from "@modelcontextprotocol/client";
import { Client as FirstClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport as FirstTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const INFO = { name: "mockyard-tests", version: "0" };
const connections = new Map();
let posts = [];

async function recordingFetch(url, request) {
  const response = await fetch(url, request);
  if (request.method === "POST") {
    const revision = new Headers(request.headers).get("mcp-protocol-version");
    posts.push({ method: JSON.parse(request.body).method, revision, status: response.status });
  }
  return response;
}

const libraries = {
  client(revision) {
    const options =
      revision >= "2026"
        ? { versionNegotiation: { mode: { pin: revision } } }
        : { supportedProtocolVersions: [revision] };
    return [new current.Client(INFO, options), current.StreamableHTTPClientTransport];
  },
  // It cannot be given a revision: it always offers its newest.
  sdk: () => [new FirstClient(INFO), FirstTransport],
};

const commands = {
  async connect({ id, library, revision, url, headers }) {
    const [client, Transport] = libraries[library](revision);
    const transport = new Transport(new URL(url), { requestInit: { headers }, fetch: recordingFetch });
    await client.connect(transport);
    connections.set(id, client);
    return transport.protocolVersion;
  },
  list: ({ id }) => connections.get(id).listTools(),
  call: ({ id, name, args }) => connections.get(id).callTool({ name, arguments: args }),
  async close({ id }) {
    await connections.get(id).close();
    connections.delete(id);
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const command = JSON.parse(line);
  const reply = await commands[command.do](command).then(
    (result) => ({ result }),
    (error) => ({ error: { code: error.code, message: error.message, data: error.data } }),
  );
  console.log(JSON.stringify({ ...reply, posts }));
  posts = [];
}
