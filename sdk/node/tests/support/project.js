// Agents' repositories in temporary folders, and the real `mockyard`, which sees none of this machine's settings or keys.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { text } from "node:stream/consumers";

assert.ok(process.env.MOCKYARD_BIN, "MOCKYARD_BIN is not set; tests/run sets it");
export const BINARY = resolve(process.env.MOCKYARD_BIN);
export const SDK = join(import.meta.dirname, "../..");
const INSTALLED = join(SDK, "../../node_modules");
/** Older majors are installed under other names. */
const ALIASES = { "ai@6": "ai6", "@ai-sdk/openai@3": "ai6-openai" };

export class Project {
  /** With `sample`, it starts as a copy of that folder of `agents/`. */
  constructor(t, sample) {
    this.root = realpathSync(mkdtempSync(join(tmpdir(), "mockyard-node-")));
    this.env = { HOME: this.root, MOCKYARD_NODE: process.execPath, OPENAI_AGENTS_DISABLE_TRACING: "1" };
    t.after(() => {
      const hasLeaked = existsSync(join(this.root, "production.log"));
      rmSync(this.root, { recursive: true, force: true });
      assert.ok(!hasLeaked, "a mock tool's real code ran");
    });
    this.install("mockyard");
    if (!sample) return;
    cpSync(join(import.meta.dirname, "../agents", sample), this.root, { recursive: true });
    for (const [name, version] of Object.entries(JSON.parse(this.read("package.json")).dependencies ?? {})) {
      this.install(name, ALIASES[`${name}@${parseInt(version)}`]);
    }
  }

  install(name, installedAs = name) {
    const link = join(this.root, "node_modules", name);
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync(join(INSTALLED, installedAs), link);
    return this;
  }

  uninstall(name) {
    rmSync(join(this.root, "node_modules", name));
    return this;
  }

  read(path) {
    return readFileSync(join(this.root, path), "utf8");
  }

  /** By path, a text or a JSON value. */
  write(files) {
    for (const [path, content] of Object.entries(files)) {
      mkdirSync(dirname(join(this.root, path)), { recursive: true });
      writeFileSync(join(this.root, path), typeof content === "string" ? content : JSON.stringify(content));
    }
    return this;
  }

  /** The exit code, and the JSON that was printed. */
  async mockyard(...args) {
    const options = { cwd: this.root, env: this.env, stdio: ["ignore", "pipe", "pipe"], timeout: 120_000 };
    const child = spawn(BINARY, [...args, "--json"], options);
    const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
    assert.ok(stdout, stderr);
    return { code, output: JSON.parse(stdout) };
  }

  /** One process serves every attempt, so that what leaks between them shows. */
  async run(scenarios, ...args) {
    this.write({ "plurai_sim/scenarios.yaml": scenarios });
    const { code, output } = await this.mockyard("run", "--jobs", "1", ...args);
    return new Run(this, code, output);
  }
}

class Run {
  constructor(project, code, report) {
    Object.assign(this, { project, code, report });
  }

  assertPassed() {
    assert.equal(this.code, 0, this.#summary);
    return this;
  }

  assertStopped(kind, pattern) {
    assert.equal(this.code, 3, this.#summary);
    assert.match(this.findings(kind).join("\n"), pattern, this.#summary);
  }

  get #summary() {
    const { findings, attempts, error } = this.report;
    return JSON.stringify({ findings, error, attempts: attempts?.filter(({ verdict }) => verdict !== "pass") });
  }

  findings(kind) {
    return this.report.findings.filter((finding) => finding.kind === kind).map(({ message }) => message);
  }

  /** Its `attempt`, `transcript` and `journal`. */
  async attempt(scenario, trial = 0) {
    return (await this.project.mockyard("report", "--attempt", `${scenario}:${trial}`)).output;
  }
}
