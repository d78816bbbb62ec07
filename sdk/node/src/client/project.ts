/** Finds `plurai_sim/` and the environment in use, by the command line's rules. */

import { existsSync, readdirSync, readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { ServiceError } from "../errors.js";

const FOLDER = "plurai_sim";
const CONFIG = "plurai.config.yaml";

export function requiredVariable(name: string): string {
  const hint = "`mockyard serve` starts a service, and prints its URL and token";
  return process.env[name]?.trim() || notConfigured(`${name} is not set`, hint);
}

/** Where the service at `MOCKYARD_URL` has the project's environment. */
export function mockUrl(): string {
  const service = requiredVariable("MOCKYARD_URL").replace(/\/+$/, "");
  const manifest = join(activeFolder(nearestProject(process.cwd())), "plurai.env.yaml");
  const id = /^env_id:[ \t]*["']?(?!null\b)([\w-]+)/m.exec(read(manifest))?.[1];
  return `${service}/mock/${id ?? notConfigured(`${manifest} names no environment`, "run `mockyard deploy`")}/`;
}

function nearestProject(place: string): string {
  const found = [place, join(place, FOLDER)].find((path) => hasConfig(path) || savedIn(path).length > 0);
  if (found) return found;
  if (dirname(place) !== place) return nearestProject(dirname(place));
  return notConfigured(`there is no ${FOLDER}/${CONFIG} in ${process.cwd()} or above it`, "run `mockyard init`");
}

function activeFolder(project: string): string {
  const saved = savedIn(project);
  const name = read(join(project, ".active-env")).trim();
  const active = saved.find((folder) => basename(folder) === name);
  if (!active && saved.length > 1) {
    const names = saved.map((folder) => basename(folder)).join(", ");
    notConfigured(`no environment is active, and there are several: ${names}`, "run `mockyard env switch NAME`");
  }
  return active ?? saved[0] ?? project;
}

function savedIn(project: string): string[] {
  const envs = join(project, "envs");
  return (existsSync(envs) ? readdirSync(envs) : []).map((name) => join(envs, name)).filter(hasConfig);
}

const hasConfig = (folder: string) => existsSync(join(folder, CONFIG));
const read = (path: string) => (existsSync(path) ? readFileSync(path, "utf8") : "");

function notConfigured(message: string, hint: string): never {
  throw new ServiceError("not_configured", message, { hint });
}
