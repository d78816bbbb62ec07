import type { Habits } from "./habits.js";

/** What the loader does to modules. */
export interface Plan {
  /** An argv prefix. */
  compiler: string[];
  /** The names of the functions to instrument. */
  functions: string[];
  /** By package, the top-level declarations to rebind. */
  declarations: Record<string, string[]>;
  /** The packages and project files to replace whole. */
  stubbedModules: Stubbed[];
  /** The variables of project files to rebind. */
  stubbedAttributes: (Stubbed & { name: string })[];
}

export interface Stubbed {
  /** As the config has it. */
  stub: string;
  /** A package's name, or a file's real path. */
  module: string;
}

/** The functions that rewritten modules call, each at `globalThis[Symbol.for("mockyard.NAME")]`. */
export interface Intrinsics {
  /** The compiler wraps each instrumented function in this. */
  define(name: string, fn: unknown): unknown;
  /** A module with functions of these names has been loaded. */
  instrumented(names: string[]): void;
  /** A module with these habits has been loaded. */
  noted(habits: Habits): void;
  rebind(binding: Binding): void;
  stub(stub: string): unknown;
}

/** A top-level name of a module that has just run. */
export interface Binding {
  file: string;
  /** The package, or the stub, that it was asked for by. */
  owner: string;
  name: string;
  /** Absent if the module has no variable of that name. */
  variable?: { value: unknown; set(value: unknown): void };
  /** Of a CommonJS module. */
  exports?: object;
}

export const intrinsic = (name: keyof Intrinsics): string => `globalThis[Symbol.for("mockyard.${name}")]`;
