/** Whose a file is, and what kind. */

import { readFileSync, statSync } from "node:fs";
import { dirname, extname, join, sep } from "node:path";
import { field, parsed } from "../values.js";

export const SDK_FOLDER = dirname(import.meta.dirname) + sep;
export const TYPED_ENDINGS = [".ts", ".tsx", ".mts", ".cts"];

export const isProjectFile = (file: string): boolean =>
  !file.includes(`${sep}node_modules${sep}`) && !file.startsWith(SDK_FOLDER);
export const isTypeScript = (file: string): boolean => TYPED_ENDINGS.includes(extname(file));
export const isScript = (file: string): boolean => /^(?:\.[cm]?[jt]sx?)?$/.test(extname(file));

export function isFile(path: string): boolean {
  try {
    return statSync(path, { throwIfNoEntry: false })?.isFile() ?? false;
  } catch {
    return false; // Part of the path is a file.
  }
}

/** A look-up of what `read` finds in the nearest folder, at or above a file's own, where it finds anything. */
export function nearest<T>(read: (folder: string) => T | undefined): (file: string) => T | undefined {
  const known = new Map<string, T | undefined>();
  return function above(path): T | undefined {
    const folder = dirname(path);
    return folder === path ? undefined : known.getOrInsertComputed(folder, () => read(folder) ?? above(folder));
  };
}

function manifestIn(folder: string): unknown {
  const path = join(folder, "package.json");
  return isFile(path) ? parsed(readFileSync(path, "utf8")) : undefined;
}

const manifestOf = nearest(manifestIn);

/** By its manifest and not its folder, which an alias renames. */
export const packageOf = nearest((folder) => field(manifestIn(folder), "name") as string | undefined);

/** Whether Node takes the file for an ES module, whatever is in it. */
export function isDeclaredModule(file: string): boolean {
  return /\.m[jt]s$/.test(file) || (!/\.c[jt]s$/.test(file) && field(manifestOf(file), "type") === "module");
}
