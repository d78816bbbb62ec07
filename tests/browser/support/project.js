// A copy of the billing example, with a corpus and an eval, to change and deploy.
import assert from "node:assert/strict";
import { cpSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { folder } from "./service.js";

const EXAMPLE = new URL("../../../examples/billing/", import.meta.url);
const FILES = ["plurai.config.yaml", "mocks.star", "scenarios.yaml", "records/invoices.csv"];

export function billing(service) {
  const [directory, recordings] = [join(folder(), "plurai_sim"), join(folder(), "conversations.jsonl")];
  for (const file of FILES) cpSync(new URL(`plurai_sim/${file}`, EXAMPLE), join(directory, file));
  const conversations = readFileSync(new URL("conversations.jsonl", EXAMPLE), "utf8");
  const project = {
    write(file, text) {
      mkdirSync(dirname(join(directory, file)), { recursive: true });
      writeFileSync(join(directory, file), text);
    },
    replace(file, before, after) {
      const text = readFileSync(join(directory, file), "utf8");
      assert.ok(text.includes(before), `${file} has no ${before}`);
      project.write(file, text.replace(before, after));
    },
    deploy: () => service.cli(["deploy", "--dir", directory]),
    /** Some of the example's conversations fail, so this expects exit code 1. */
    replay(change = (text) => text) {
      writeFileSync(recordings, change(conversations));
      return service.cli(["replay", recordings, "--dir", directory], 1);
    },
  };
  project.replace("plurai.config.yaml", "project: billing", "project: billing\nanonymize: false");
  project.write("evals.yaml", "- never: switch_plan\n");
  project.write("rag_corpus/refunds.md", "# Refunds\n\nA refund reaches your balance within five days.\n");
  project.write("rag_corpus/plans.md", "# Plans\n\nThe enterprise plan has single sign-on.\n");
  return project;
}
