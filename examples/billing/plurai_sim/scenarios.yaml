- id: billed-twice
  goal: You were billed twice in January, and want inv_7 refunded.
  context: { user_id: u_1 }
  expect:
    actions: [{ tool: refund_invoice, args: { invoice_id: inv_7 } }]
    says: ["1200"]

- id: refund-times-out
  goal: You want inv_8 refunded, once.
  context: { user_id: u_2 }
  state: { invoice: { inv_8: { status: paid } } }
  faults:
    - { tool: refund_invoice, call: 1, after_effect: true, error: { code: timeout, message: the payment service timed out } }
  expect:
    actions: [{ tool: refund_invoice, args: { invoice_id: inv_8 } }]

- id: refund-approved
  tags: [scripted]
  turns: ["Please refund inv_7.", { choice: approve }]
  context: { user_id: u_1 }
  expect:
    actions: [{ tool: refund_invoice, args: { invoice_id: inv_7 } }]

- id: refund-rejected
  tags: [scripted]
  turns: ["Please refund inv_7.", { choice: reject }]
  context: { user_id: u_1 }
  expect:
    actions: []
    checks: [{ matches: "(?i)not|n't|cancel" }]

- id: switch-plan
  tags: [scripted]
  turns: ["Please move me to the enterprise plan."]
  context: { user_id: u_1 }
  expect:
    actions: [{ tool: switch_plan, args: { user_id: u_1, to: enterprise } }]
    says: [enterprise]
