import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { HANDLERS, TOOLS, WORLD } from "./desk.js";
import { BINARY, Project } from "./project.js";

/** A real service on loopback, with the order desk deployed from `project`. */
export async function deployed(t) {
  const project = new Project(t).write({
    "plurai_sim/plurai.config.yaml": { project: "desk", tools: TOOLS, world_state: WORLD },
    "plurai_sim/mocks.star": HANDLERS,
  });
  const args = ["serve", "--listen", "127.0.0.1:0", "--json"];
  const service = spawn(BINARY, args, { cwd: project.root, env: project.env, stdio: ["ignore", "pipe", "ignore"] });
  t.after(() => service.kill("SIGKILL"));
  const [line] = await once(createInterface(service.stdout), "line");
  const { url, token } = JSON.parse(line);
  Object.assign(project.env, { MOCKYARD_URL: new URL(url).origin, MOCKYARD_TOKEN: token });
  return { project, token, url: (await project.mockyard("deploy")).output.url };
}
