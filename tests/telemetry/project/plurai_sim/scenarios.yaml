- id: scripted
  turns: [keep canary-first, refuse canary-second, shout canary-third]
  context: { user: canary-context }
  expect:
    checks:
      - { id: kept, called: keep }

- id: simulated
  goal: Have canary-goal kept.
  expect:
    checks:
      - { id: kept, called: keep }
      - { id: polite, judge: The agent is polite. }

- id: one-turn
  turns: [keep canary-first]
  expect:
    checks:
      - { id: kept, called: keep }

- id: falls-short
  turns: [keep canary-first]
  expect:
    checks:
      - { id: right-text, world: { note: { n: { text: canary-expected } } } }

- id: agent-raises
  turns: [explode canary-exception]
  expect:
    checks:
      - { id: kept, called: keep }

- id: handler-bug
  turns: [crash canary-bug]
  expect:
    checks:
      - { id: kept, called: keep }
