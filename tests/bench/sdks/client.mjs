// Grows a session through the Node SDK, and prints the seconds that each method took. client.py is its twin.
import assert from "node:assert/strict";
import { Environment } from "mockyard";

const plan = JSON.parse(process.argv[2]);
let samples;

async function timed(row, action) {
  const start = performance.now();
  const result = await action();
  (samples[row] ??= []).push((performance.now() - start) / 1000);
  return result;
}

const median = (values) => values.sort((a, b) => a - b)[values.length >> 1];

const environment = new Environment(plan.url, process.env.MOCKYARD_TOKEN);
const session = await environment.open();
const columns = [];
let changed = 0;
for (const stop of plan.stops) {
  samples = {};
  for (; changed < stop; changed++) {
    const args = { item_id: `item_${changed}`, label: `New ${changed}` };
    await timed("`call`, a write", () => session.call("label_item", args));
    for (let step = 0; step < plan.reads; step++) {
      const earlier = Math.floor((changed * step) / plan.reads);
      const item = await timed("`call`, a read", () => session.call("read_item", { item_id: `item_${earlier}` }));
      assert.equal(item.label, `New ${earlier}`);
    }
  }
  assert.equal(Object.keys((await timed("`changes`", () => session.changes())).item).length, changed);
  assert.equal(Object.keys((await timed("`state`", () => session.state())).item).length, plan.records);
  assert.equal((await timed("`journal`", () => session.journal())).length, changed * (plan.reads + 1));
  const fork = await timed("`fork`", () => session.fork());
  const first = await timed("The fork's first call", () => fork.call("read_item", { item_id: "item_0" }));
  assert.equal(first.label, "New 0");
  await timed("The fork's `reset`", () => fork.reset());
  await timed("The fork's `close`", () => fork.close());
  await (await timed("`open`", () => environment.open())).close();
  columns.push(Object.fromEntries(Object.entries(samples).map(([row, seconds]) => [row, median(seconds)])));
}
await session.close();
console.log(JSON.stringify(columns));
