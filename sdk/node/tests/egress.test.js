// The egress guard, against servers of the test's own on loopback.
import assert from "node:assert/strict";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { test } from "node:test";
import { evaluate, probe } from "./support/probe.js";

const SET_UP = `
  import dgram from "node:dgram";
  import dns from "node:dns";
  import { once } from "node:events";
  import http from "node:http";
  import http2 from "node:http2";
  import https from "node:https";
  import net, { connect } from "node:net";
  import tls from "node:tls";
  import { Worker } from "node:worker_threads";
  const status = async (request) => (await once(request, "response"))[0].resume().statusCode;
  const inWorker = async (code) => (await once(new Worker(
    code + ".then((r) => r.status, (e) => String(e.cause)).then((v) => require('node:worker_threads').parentPort.postMessage(v))",
    { eval: true }), "message"))[0];`;

async function listening(t, ...where) {
  const server = createServer((request, response) => {
    server.asked.push(request.url);
    response.end();
  });
  Object.assign(server, { asked: [], connections: 0 }).on("connection", () => (server.connections += 1));
  await once(server.listen(...(where.length ? where : [0, "127.0.0.1"])), "listening");
  t.after(() => server.close());
  return Object.assign(server, { port: server.address().port });
}

const blocked = (subject) => ({ thrown: `EgressBlockedError: Mockyard blocked a connection to ${subject}` });

test("no kind of client reaches a port that is not allowed", async (t) => {
  const [server, project] = [await listening(t), probe(t, SET_UP)];
  const local = await listening(t, join(project.root, "db.sock"));
  const at = `127.0.0.1:${server.port}`;
  const tries = [
    `fetch("http://${at}")`,
    `status(http.get("http://${at}"))`,
    `status(https.get("https://${at}"))`,
    `once(http2.connect("http://${at}"), "connect")`,
    `once(connect(${server.port}, "127.0.0.1").end("early"), "connect")`,
    `once(new net.Socket().connect("${server.port}", "127.0.0.1"), "connect")`,
    `once(new net.Socket({ handle: new net.BoundSocket({ host: "127.0.0.1" }) }).connect(${server.port}, "127.0.0.1"), "connect")`,
    `once(tls.connect(${server.port}, "127.0.0.1"), "secureConnect")`,
  ];

  const { values, run } = await evaluate(project, ...tries, `once(connect("db.sock"), "connect")`);

  assert.deepEqual(values, [...tries.map(() => blocked(at)), blocked("db.sock")]);
  assert.deepEqual([server.connections, local.connections], [0, 0]);
  assert.match(run.findings("egress_blocked").join(), new RegExp(at));
});

test("a WebSocket does not reach a port that is not allowed", async (t) => {
  const server = await listening(t);
  const closed = `new Promise((done) => (new WebSocket("ws://127.0.0.1:${server.port}").onclose = ({ code }) => done(code)))`;

  const { values, run } = await evaluate(probe(t, SET_UP), closed);

  assert.deepEqual([values, server.connections], [[1006], 0]);
  assert.match(run.findings("egress_blocked").join(), new RegExp(`:${server.port}`));
});

test("an allowed host and the agent's own server are reached, from workers too", async (t) => {
  const [allowed, other] = [await listening(t), await listening(t)];
  const project = probe(t, SET_UP, { egress: { allow_hosts: [`localhost:${allowed.port}`] } });
  const fetching = ({ port }) => `fetch("http://127.0.0.1:${port}")`;
  const own = `http.createServer((_, response) => response.end()).listen(0, "127.0.0.1")`;

  const { values, run } = await evaluate(
    project,
    `${fetching(allowed)}.then((response) => response.status)`,
    `(async (own) => (await once(own, "listening"), status(http.get({ host: "127.0.0.1", port: own.address().port }))))(${own})`,
    `inWorker('${fetching(allowed)}')`,
    `inWorker('${fetching(other)}')`,
  );

  assert.deepEqual(values, [200, 200, 200, blocked(`127.0.0.1:${other.port}`).thrown]);
  assert.equal(other.connections, 0);
  assert.match(run.findings("egress_blocked").join(), new RegExp(`:${other.port}`));
});

test("datagrams and DNS queries are guarded", async (t) => {
  const received = [];
  // As a resolver, it echoes each query with the flags of "no such name".
  const udp = createSocket("udp4", (query, { port, address }) => {
    received.push(query.toString("latin1"));
    udp.send(Buffer.from(query).fill(Buffer.from([0x81, 0x83]), 2, 4), port, address);
  });
  await once(udp.bind(0, "127.0.0.1"), "listening");
  t.after(() => udp.close());
  const at = `127.0.0.1:${udp.address().port}`;
  const setUp = `${SET_UP}
    dns.setServers(["${at}"]);
    const to = [${udp.address().port}, "127.0.0.1"];
    const sent = (...args) => new Promise((_, reject) => dgram.createSocket("udp4").send(...args, ...to, reject));`;

  const { values } = await evaluate(
    probe(t, setUp, { egress: { allow_hosts: ["*.allowed.test"] } }),
    `sent("hello")`,
    `sent(Buffer.from("hello"), 0, 4)`,
    `((socket) => (socket.connect(...to), once(socket, "connect")))(dgram.createSocket("udp4"))`,
    `dgram.createSocket("udp4").connectSync(...to)`,
    `new Promise((_, reject) => dns.resolveSrv("db.other.test", reject))`,
    `dns.promises.resolveTlsa("mail.other.test")`,
    `dns.promises.resolve4("allowed.test")`,
    `dns.promises.resolve4("db.allowed.test").catch((error) => error.code)`,
  );

  assert.deepEqual(values, [
    blocked(at),
    blocked(at),
    blocked(at),
    blocked(at),
    blocked("db.other.test"),
    blocked("mail.other.test"),
    blocked("allowed.test"),
    "ENOTFOUND",
  ]);
  assert.ok(received.length > 0 && received.every((query) => query.includes("db\x07allowed")), received.join());
});

test("the agent's own datagram socket is reached as soon as it is bound", async (t) => {
  const setUp = `${SET_UP}
    async function heard(bind) {
      await using own = dgram.createSocket("udp4");
      await using client = dgram.createSocket("udp4");
      const bound = bind(own);
      if (bound instanceof Promise) await bound;
      client.connectSync(own.address().port, "127.0.0.1");
      client.send("hello");
      return String((await once(own, "message"))[0]);
    }`;

  const { values } = await evaluate(
    probe(t, setUp),
    `heard((own) => once(own.bind(0, "127.0.0.1"), "listening"))`,
    `heard((own) => own.bindSync({ address: "127.0.0.1" }))`,
  );

  assert.deepEqual(values, ["hello", "hello"]);
});

test("a proxy from the environment carries requests for allowed hosts only", async (t) => {
  const proxy = await listening(t);
  const project = probe(t, SET_UP, { egress: { allow_hosts: ["docs.test"] } });
  project.env.HTTP_PROXY = `http://127.0.0.1:${proxy.port}`;
  const through = (path, method = "GET") =>
    `status(http.request({ host: "127.0.0.1", port: ${proxy.port}, method: "${method}", path: "${path}" }).end())`;

  const { values } = await evaluate(
    project,
    through("http://docs.test/a"),
    through("http://pay.test/a"),
    through("pay.test:443", "CONNECT"),
    through("/admin"),
  );

  assert.deepEqual(values, [200, blocked("pay.test:80"), blocked("pay.test:443"), blocked(`127.0.0.1:${proxy.port}`)]);
  assert.deepEqual(proxy.asked, ["http://docs.test/a"]);
});

test("Node's own proxy support reaches allowed hosts only", async (t) => {
  const proxy = await listening(t);
  proxy.on("connect", ({ url }, socket) => {
    proxy.asked.push(url);
    socket.end("HTTP/1.1 502 Bad Gateway\r\n\r\n");
  });
  const project = probe(t, SET_UP, { egress: { allow_hosts: ["docs.test"] } });
  const url = `http://127.0.0.1:${proxy.port}`;
  Object.assign(project.env, { NODE_USE_ENV_PROXY: "1", HTTP_PROXY: url, HTTPS_PROXY: url });

  const { values } = await evaluate(
    project,
    `status(http.get("http://docs.test/a"))`,
    `status(http.get("http://pay.test/a"))`,
    `status(https.get("https://pay.test/a"))`,
    `fetch("https://pay.test/a")`,
  );

  assert.deepEqual(values, [200, blocked("pay.test:80"), blocked("pay.test:443"), blocked("pay.test:443")]);
  assert.deepEqual(proxy.asked, ["http://docs.test/a"]);
});
