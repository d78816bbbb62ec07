/** Asking the user to approve pending tool calls, in the same way for every framework. */

import { type Fields, toText } from "../values.js";

export interface PendingCall {
  name: string;
  args: unknown;
}

const APPROVALS = [
  "approve",
  "approved",
  "accept",
  "confirm",
  "confirmed",
  "yes",
  "y",
  "ok",
  "okay",
  "proceed",
  "ahead",
];
const FILLERS = ["please", "thanks", "thank", "you", "i", "go", "do", "it", "sure"];

/** Only an answer with nothing else in it: "yes, but only half" approves nothing. */
export function isApproval(choice: unknown): boolean {
  if (typeof choice !== "string") return choice === true;
  const words = (choice.toLowerCase().match(/[^\s,.!]+/g) ?? []).filter((word) => !FILLERS.includes(word));
  return words.length > 0 && words.every((word) => APPROVALS.includes(word));
}

/** The reply's `interrupt`. */
export function question(calls: PendingCall[]): Fields {
  return { choices: ["approve", "reject"], tool_calls: calls.map(({ name, args }) => ({ name, args })) };
}

/** What the model is told in place of the result. */
export const refusal = (choice: unknown): string =>
  `The user did not approve this call, so it was not run. They answered: ${toText(choice)}`;
