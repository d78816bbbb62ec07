/** A LangChain model only returns its calls, and anything may carry them out. So its tools are vetted beforehand. */

import { stop } from "../backend.js";
import { carriedOutInline } from "../errors.js";
import { hold, isBypassed } from "../mocking/ledger.js";
import { mocksAmong, namesOf, offeredIn, refuseUnproven } from "../mocking/proof.js";
import { around, onConstruct } from "../patching.js";
import { field, listed } from "../values.js";
import type { Class } from "./framework.js";

const built = new Set<string>();
const inToolNodes = new Set<string>();
/** For each new instance, what reads it once its constructor has finished. */
const unread: (() => void)[] = [];

export function countTools(tool: Class): void {
  count(tool, (instance) => {
    for (const name of mocksAmong(namesOf([instance]))) {
      built.add(name);
      hold(name);
    }
  });
}

export function countToolNodes(node: Class): void {
  count(node, (instance) => {
    for (const name of mocksAmong(namesOf(listed(field(instance, "tools"))))) inToolNodes.add(name);
  });
}

export function vetOffers({ prototype }: Class): void {
  // Every way of calling a chat model passes here, whatever its provider and transport.
  around(prototype, "_separateRunnableConfigFromCallOptionsCompat", (separate, options) => {
    readNew();
    const offered = namesOf(offeredIn(options));
    refuseUnproven(offered);
    const bypassed = mocksAmong(offered).filter(
      (name) => built.has(name) && !inToolNodes.has(name) && isBypassed(name),
    );
    if (bypassed.length > 0)
      stop(carriedOutInline(bypassed, "the agent's own loop acts on its calls, and never invokes a LangChain tool"));
    return separate(options);
  });
}

function count(kind: Class, read: (instance: object) => void): void {
  onConstruct(kind, (instance) => {
    if (unread.push(() => read(instance)) === 1) queueMicrotask(readNew);
  });
}

function readNew(): void {
  for (const read of unread.splice(0)) read();
}
