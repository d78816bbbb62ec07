// `runFunction`, `once` and a store that the agent owns.
import assert from "node:assert/strict";
import { test } from "node:test";
import { WORLD } from "./support/desk.js";
import { Project } from "./support/project.js";

function project(t, simulate, config = {}) {
  return new Project(t).write({
    "plurai_sim/plurai.config.yaml": { project: "driving", ...config },
    "plurai_sim/simulate.mjs": `import { once, runAgent, runFunction } from "mockyard";\n${simulate}`,
  });
}

/** By scenario, the replies in each turn. */
async function repliesIn(project, scenarios) {
  const run = (await project.run(scenarios)).assertPassed();
  const attempts = await Promise.all(scenarios.map(({ id }) => run.attempt(id)));
  return attempts.map(({ transcript }) => transcript.map(({ replies }) => replies));
}

test("the reply is found in whatever a function returns", async (t) => {
  const simulate = `export const invokeAgent = (payload, config) => runFunction((text) => eval(text), payload, config);`;
  const turns = [
    `({ answer: "hi", cost: 1 })`,
    `({ choices: [{ message: { role: "assistant", content: "hi" } }] })`,
    `({ output_text: "hi", output: [] })`,
    `({ type: "message", role: "assistant", content: [{ type: "text", text: "hi" }] })`,
    `(async function* () { yield "h"; yield { choices: [{ delta: { content: "i" } }] }; })()`,
    `new Response("hi").body`,
  ];

  const [replies] = await repliesIn(project(t, simulate), [{ id: "forms", turns: [...turns, "({ total: 3n })"] }]);

  assert.deepEqual(replies, [...turns.map(() => ["hi"]), ['{"total":3}']]);
});

test("the chat is kept however a function treats it", async (t) => {
  const simulate = `
    const said = (chat) => ({ role: "assistant", content: chat.map(({ role }) => role[0]).join("") });
    const styles = {
      leaves: (chat) => said(chat).content,
      extends: (chat) => void chat.push(said(chat)),
      extends_and_says: (chat) => (chat.push(said(chat)), chat.at(-1).content),
      returns_all: (chat) => [...chat, said(chat)],
      returns_new: (chat) => [said(chat)],
      returns_both: (chat) => ({ reply: said(chat).content, history: [...chat, said(chat)] }),
    };
    const options = { takes: "messages", start: [{ role: "system", content: "Be brief." }] };
    export const invokeAgent = (payload, config) => runFunction(styles[payload.message], payload, config, options);`;
  const styles = ["leaves", "extends", "extends_and_says", "returns_all", "returns_new", "returns_both"];

  const replies = await repliesIn(
    project(t, simulate),
    styles.map((id) => ({ id, turns: [id, id, id] })),
  );

  assert.deepEqual(
    replies,
    styles.map(() => [["su"], ["suau"], ["suauau"]]),
  );
});

test("once builds for each attempt, from its context", async (t) => {
  const simulate = `export const invokeAgent = () => { const kept = once(({ name }) => [name]); kept.push("+"); return kept.join(""); };`;
  const scenarios = ["a", "b"].map((name) => ({ id: name, context: { name }, turns: ["1", "2"] }));

  assert.deepEqual((await repliesIn(project(t, simulate), scenarios)).flat(2), ["a+", "a++", "b+", "b++"]);
});

test("an agent's own store is reset, read and graded", async (t) => {
  const simulate = `
    let orders;
    export const reset = (slot, state) => (orders = new Map(Object.entries(state.order)));
    export const readState = () => ({ order: orders });
    export const invokeAgent = ({ message }) => (orders.delete(message), "Done");`;
  const owned = project(t, simulate, { world_state: { ...WORLD, owner: "agent" } });

  const run = await owned.run(["o_1", "o_9"].map((id) => ({ id, turns: [id], expect: { actions: [] } })));

  assert.deepEqual(
    run.report.attempts.map(({ verdict }) => verdict),
    ["fail", "pass"],
  );
});

test("runAgent refuses what is no framework's agent", async (t) => {
  const simulate = `export const invokeAgent = (payload, config) => runAgent(new Map(), payload, config);`;

  (await project(t, simulate).run([{ id: "a", turns: ["Hi"] }])).assertStopped("invalid_harness", /this Map/);
});
