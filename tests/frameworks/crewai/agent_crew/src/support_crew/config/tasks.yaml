answer:
  description: "Answer the customer, who wrote: {question}"
  expected_output: A short reply to the customer.
  agent: support
