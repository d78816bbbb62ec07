// A harness whose turns are JavaScript expressions, for looking at the agent's process from inside.
import { Project } from "./project.js";

const EVALUATE = `
export async function invokeAgent({ message }) {
  try {
    return { output: { value: await eval(message) } };
  } catch (error) {
    return { output: { thrown: String(error.cause ?? error) } };
  }
}`;

export const echoing = (...names) =>
  names.map((name) => `def ${name}(world, **args):\n    return {"mocked": args}\n`).join("");

export function mock(...names) {
  return {
    mode: "mock",
    descriptor: { args: Object.fromEntries(names.map((name) => [name, { type: "str", required: false }])) },
  };
}

export function probe(t, setUp, config = {}, files = {}) {
  return new Project(t).write({
    "plurai_sim/plurai.config.yaml": { project: "probe", ...config },
    "plurai_sim/simulate.mjs": `import * as mockyard from "mockyard";\n${setUp}\n${EVALUATE}`,
    ...files,
  });
}

/** The run, and each expression's value or else `{thrown}`. */
export async function evaluate(project, ...turns) {
  const run = (await project.run([{ id: "probe", turns }])).assertPassed();
  const { transcript, journal } = await run.attempt("probe");
  return { run, journal, values: transcript.map(({ output }) => (output.thrown ? output : output.value)) };
}

export const attempt = (project, turn = "0") => project.run([{ id: "probe", turns: [turn] }]);
