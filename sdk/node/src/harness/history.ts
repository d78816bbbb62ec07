import type { ChatMessage } from "../messages.js";

/** Tells this turn's messages from earlier ones. A harness may return the whole history, part of it, or none. */
export class History {
  #previous: ChatMessage[] = [];
  readonly #seen = new Set<string>();

  /** `userText` is what the user added to the conversation in this turn, if anything. */
  newIn(messages: ChatMessage[], userText: string | undefined): ChatMessage[] {
    const repeated = this.#overlap(messages);
    // The same list again is either an unchanged history, or the same exchange once more.
    const isUnchanged = userText === undefined && messages.some(({ role }) => role === "user");
    const start = repeated === messages.length && !isUnchanged ? 0 : repeated;
    const fresh = messages.slice(start).filter((message) => !this.#seen.has(identity(message)));
    this.#previous = messages;
    for (const message of messages) if (message.id) this.#seen.add(identity(message));
    return userText === undefined ? fresh : fresh.slice(indexOfUser(fresh, userText) + 1);
  }

  /** How many messages at the start of this list ended the previous one. */
  #overlap(messages: ChatMessage[]): number {
    const isRepeated = ({ role, text }: ChatMessage, index: number) =>
      messages[index]?.role === role && messages[index].text === text;
    let length = Math.min(messages.length, this.#previous.length);
    while (length > 0 && !this.#previous.slice(-length).every(isRepeated)) length -= 1;
    return length;
  }
}

const identity = ({ id, text }: ChatMessage) => JSON.stringify([id, text]);

/** An agent may put the user's words in a template, and add messages of its own in the user's role. */
function indexOfUser(messages: ChatMessage[], words: string): number {
  const tests = [(text: string) => text === words, (text: string) => text.includes(words), () => true];
  const found = tests.map((test) => messages.findLastIndex(({ role, text }) => role === "user" && test(text)));
  return found.find((index) => index >= 0) ?? -1;
}
