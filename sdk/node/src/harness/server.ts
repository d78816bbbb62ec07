/** Answering the runner's requests, one after another. */

import { setRunner } from "../backend.js";
import { workerRefusals } from "../egress/workers.js";
import { HarnessError } from "../errors.js";
import { under } from "../tracing.js";
import { toJson } from "../values.js";
import type { Channel } from "./channel.js";
import { catchCrashes, located, summary, supervised, traceback } from "./crashes.js";
import { type Harness, load } from "./load.js";
import { takeUsage } from "./model-calls.js";
import { type Begin, type Message, PROTOCOL, type TurnRequest } from "./protocol.js";
import { Conversation } from "./replies.js";
import { Runner } from "./runner.js";

export async function serve(channel: Channel): Promise<never> {
  const first = await channel.nextRequest();
  if (first.type !== "load" || first.protocol !== PROTOCOL) {
    const message = `the runner speaks protocol ${String(Reflect.get(first, "protocol"))}, and this SDK speaks ${PROTOCOL}`;
    const hint = "Install the SDK that came with this version of mockyard.";
    channel.halt({ type: "problem", kind: "invalid_harness", message, hint });
  }
  const runner = new Runner(channel, first.tools);
  setRunner(runner);
  catchCrashes();
  const takeRefusals = workerRefusals();
  const harness = await orStop(runner, "invalid_harness", "loading", () => load(runner, first));

  let reply: Message = { type: "ready" };
  let attempt: ServedAttempt | undefined;
  for (;;) {
    for (const subject of takeRefusals()) runner.notice("egress_blocked", subject);
    channel.send(reply);
    const request = await channel.nextRequest();
    if (request.type === "begin") {
      attempt = new ServedAttempt(runner, harness, request, first.shape !== "pipeline");
      reply = await attempt.begin();
    } else if (attempt && request.type === "turn") reply = await attempt.turn(request);
    else if (attempt && request.type === "end") reply = await attempt.end();
    else runner.stop(new HarnessError("invalid_harness", `the runner sent ${request.type} out of turn`));
  }
}

class ServedAttempt {
  readonly #runner: Runner;
  readonly #harness: Harness;
  readonly #request: Begin;
  readonly #conversation: Conversation;

  constructor(runner: Runner, harness: Harness, request: Begin, isDialog: boolean) {
    this.#runner = runner;
    this.#harness = harness;
    this.#request = request;
    this.#conversation = new Conversation(isDialog);
  }

  async begin(): Promise<Message> {
    const { slot, state } = this.#request;
    this.#runner.begin(this.#request);
    if (state) await this.#orFail("reset", () => this.#harness.reset?.(slot, state));
    return { type: "ready" };
  }

  async turn({ payload, traceparent }: TurnRequest): Promise<Message> {
    const { context, thread_id } = this.#request;
    const config = { configurable: { ...structuredClone(context), thread_id } };
    this.#runner.trail = [];
    let returned: unknown;
    try {
      const invoke = () => this.#harness.invokeAgent(this.#conversation.payload(payload), config);
      returned = await supervised(() => under(traceparent, invoke));
    } catch (error) {
      if (error instanceof HarnessError) this.#runner.stop(error);
      await takeUsage();
      return { type: "raised", message: summary(error), traceback: traceback(error) };
    }
    const usage = await takeUsage();
    return {
      type: "reply",
      ...(await this.#orFail("reading the reply", () => this.#conversation.reply(payload, returned, usage))),
    };
  }

  async end(): Promise<Message> {
    const read = async () => toJson(await this.#harness.readState?.(this.#request.slot));
    return { type: "ended", state: await this.#orFail("readState", read) };
  }

  #orFail<T>(what: string, step: () => T): Promise<Awaited<T>> {
    return orStop(this.#runner, "attempt_failed", what, () => supervised(step));
  }
}

async function orStop<T>(runner: Runner, kind: HarnessError["kind"], what: string, step: () => Promise<T>): Promise<T> {
  try {
    return await step();
  } catch (error) {
    runner.stop(error instanceof HarnessError ? error : new HarnessError(kind, `${what} failed: ${located(error)}`));
  }
}
