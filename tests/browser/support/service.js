// Real `mockyard` processes. Each ends with its test, and sees only a temporary home.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";

assert.ok(process.env.MOCKYARD_BIN, "MOCKYARD_BIN is not set; tests/run sets it");
const BINARY = resolve(process.env.MOCKYARD_BIN);
const SCRATCH = mkdtempSync(join(tmpdir(), "mockyard-browser-"));
process.on("exit", () => rmSync(SCRATCH, { recursive: true, force: true }));

export const folder = () => mkdtempSync(join(SCRATCH, "home-"));

/** `ended` resolves to the exit code and the output, and `says` to the first match in a stream. */
export function start(t, home, args, variables = {}) {
  const env = { HOME: home, TMPDIR: home, ...variables };
  const child = spawn(BINARY, args, { cwd: home, env, stdio: ["ignore", "pipe", "pipe"], timeout: 300_000 });
  const output = { stdout: "", stderr: "" };
  for (const stream of ["stdout", "stderr"]) {
    child[stream].setEncoding("utf8").on("data", (text) => (output[stream] += text));
  }
  const ended = once(child, "close").then(([code]) => ({ code, ...output }));
  t.after(() => {
    child.kill("SIGKILL");
    return ended;
  });
  const says = (stream, pattern) =>
    new Promise((found, failed) => {
      const look = () => pattern.test(output[stream]) && found(output[stream].match(pattern));
      child[stream].on("data", look);
      look();
      ended.then(() => failed(new Error(`mockyard ${args[0]} ended without saying ${pattern}: ${output.stderr}`)));
    });
  return { ended, says };
}

async function service(t, command, variables) {
  const home = folder();
  const running = start(t, home, [command, "--listen", "127.0.0.1:0", "--json"], variables);
  const announced = JSON.parse((await running.says("stdout", /.*\n/))[0]);
  const { origin } = new URL(announced.url);
  return {
    ...announced,
    origin,
    /** Runs a command as the first workspace's owner, and gives its JSON. */
    async cli(args, exitCode = 0) {
      const login = { MOCKYARD_URL: origin, MOCKYARD_TOKEN: announced.token };
      const { code, stdout, stderr } = await start(t, home, [...args, "--json"], login).ended;
      assert.equal(code, exitCode, stdout + stderr);
      return JSON.parse(stdout);
    },
    /** A GET, or with a body a POST. */
    request: (path, { token = announced.token, body } = {}) =>
      fetch(new URL(path, origin), {
        method: body ? "POST" : "GET",
        headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
        body: JSON.stringify(body),
      }),
  };
}

export const demo = (t) => service(t, "demo");
export const serve = (t, variables) => service(t, "serve", variables);

/** A server of the test's own, on a free loopback port. */
export async function listen(t, handler) {
  const server = createServer(handler).listen(0, "127.0.0.1");
  await once(server, "listening");
  t.after(() => server.close().closeAllConnections());
  return { server, origin: `http://127.0.0.1:${server.address().port}` };
}
