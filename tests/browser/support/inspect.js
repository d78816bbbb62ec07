// What every page must be: accessible, no wider than the screen, and within its content security policy.
import axe from "axe-core";

const LOOKS = [
  ["light", 1280],
  ["dark", 1280],
  ["dark", 375],
  ["light", 375],
];

/**
 * `page` must allow JavaScript. The policy stays in force, since it does not apply to the debugger's scripts.
 * `inspect` adds to `problems` what is wrong with the page that is showing, in each look.
 */
export function inspector(page) {
  const problems = [];
  page.on("console", (message) => {
    if (/Content.Security.Policy/i.test(message.text())) problems.push(`${page.url()}: ${message.text()}`);
  });
  async function inspect() {
    await page.evaluate(axe.source);
    for (const [colorScheme, width] of LOOKS) {
      await Promise.all([page.emulateMedia({ colorScheme }), page.setViewportSize({ width, height: 800 })]);
      const found = await page.evaluate(findProblems);
      problems.push(...found.map((problem) => `${page.url()}, ${colorScheme}, ${width} px: ${problem}`));
    }
  }
  return { problems, inspect };
}

/** Runs in the page. */
async function findProblems() {
  const { axe, document } = globalThis;
  for (const details of document.querySelectorAll("details")) details.open = true;
  // Preloading would fetch the style sheet, which the policy forbids to scripts.
  const { violations } = await axe.run({ preload: false, resultTypes: ["violations"] });
  const found = violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .map(({ id, nodes }) => `${id} at ${nodes.map(({ target }) => target).join("; ")}: ${nodes[0].failureSummary}`);
  const { scrollWidth, clientWidth } = document.documentElement;
  return scrollWidth > clientWidth ? [...found, `it is ${scrollWidth} px wide`] : found;
}
