/** Sets variables over any real value, and reports each one that is read. */
export function stubEnvironment(values: Record<string, string>, reportUse: (name: string) => void): void {
  const names = Object.keys(values);
  if (names.length === 0) return;
  // Copying the environment, as for a child process, reads every variable and uses none.
  let beingCopied = new Set<string>();
  process.env = new Proxy(Object.assign(process.env, values), {
    ownKeys(env) {
      beingCopied = new Set(names);
      queueMicrotask(() => beingCopied.clear());
      return Reflect.ownKeys(env);
    },
    get(env, name) {
      if (typeof name === "string" && names.includes(name) && !beingCopied.delete(name)) reportUse(name);
      return Reflect.get(env, name) as unknown;
    },
    // With the proxy as its receiver, Node would refuse the assignment.
    set: (env, name, value) => Reflect.set(env, name, value),
  });
}
