/** `paths` and `baseUrl`, from the nearest tsconfig.json or jsconfig.json. */

import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join, resolve } from "node:path";
import { listed } from "../values.js";
import { isFile, nearest } from "./files.js";

interface Aliases {
  baseUrl?: string;
  paths?: { patterns: Record<string, string[]>; folder: string };
}

interface Document {
  extends?: string | string[];
  compilerOptions?: { baseUrl?: string; paths?: Record<string, string[]> };
}

const aliasesFor = nearest((folder) => {
  const path = ["tsconfig.json", "jsconfig.json"].map((name) => join(folder, name)).find(isFile);
  return path ? read(path, []) : undefined;
});

/** The paths that a bare specifier may stand for in `parent`, the likeliest first. */
export function aliased(specifier: string, parent: string): string[] {
  const { baseUrl, paths } = aliasesFor(parent) ?? {};
  const matches = Object.entries(paths?.patterns ?? {}).flatMap(([pattern, targets]) => {
    const [prefix = "", suffix] = pattern.split("*");
    const fits =
      suffix === undefined ? specifier === prefix : specifier.startsWith(prefix) && specifier.endsWith(suffix);
    const star = specifier.slice(prefix.length, specifier.length - (suffix?.length ?? 0));
    return fits ? [{ rank: prefix.length, targets: targets.map((target) => target.replace("*", () => star)) }] : [];
  });
  const targets = matches.sort((a, b) => b.rank - a.rank)[0]?.targets ?? [];
  const mapped = targets.map((target) => resolve(baseUrl ?? paths?.folder ?? "", target));
  return baseUrl ? [...mapped, resolve(baseUrl, specifier)] : mapped;
}

function read(path: string, extenders: string[]): Aliases {
  const document = parse(path);
  const bases = (listed(document.extends) as string[]).flatMap((base) => locate(base, path) ?? []);
  const inherited = bases.filter((base) => !extenders.includes(base)).map((base) => read(base, [...extenders, path]));
  const { baseUrl, paths } = document.compilerOptions ?? {};
  const folder = dirname(path);
  const own = {
    ...(baseUrl && { baseUrl: resolve(folder, baseUrl) }),
    ...(paths && { paths: { patterns: paths, folder } }),
  };
  return Object.assign({}, ...inherited, own) as Aliases;
}

/** A base that is not installed is passed over, as it is often a development dependency. */
function locate(base: string, from: string): string | undefined {
  const folders = base.startsWith(".") ? [dirname(from)] : (createRequire(from).resolve.paths(base) ?? []);
  return folders
    .flatMap((folder) => ["", ".json", "/tsconfig.json"].map((ending) => resolve(folder, base + ending)))
    .find(isFile);
}

/** JSON with comments and trailing commas. */
function parse(path: string): Document {
  const keepingStrings = (text: string, noise: string) =>
    text.replace(new RegExp(String.raw`("(?:\\.|[^"\\])*")|${noise}`, "g"), "$1");
  const bare = keepingStrings(readFileSync(path, "utf8"), String.raw`//.*|/\*[^]*?\*/`);
  try {
    return JSON.parse(keepingStrings(bare, String.raw`,(?=\s*[}\]])`).trim() || "{}") as Document;
  } catch (cause) {
    throw new SyntaxError(`${path} cannot be read: ${String(cause)}`, { cause });
  }
}
