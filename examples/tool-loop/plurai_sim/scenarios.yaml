- id: cancel-placed-order
  turns: ["Where is order o_1?", "Please cancel order o_1."]
  expect:
    actions: [{ tool: cancel_order, args: { order_id: o_1 } }]
    says: [cancelled]

- id: too-late-to-cancel
  turns: ["Please cancel order o_2."]
  expect:
    actions: []
    says: [shipped]
