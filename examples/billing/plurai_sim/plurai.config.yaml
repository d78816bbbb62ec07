# yaml-language-server: $schema=../../../docs/plurai.config.schema.json
project: billing

agent_context:
  fields:
    user_id: { type: string, required: true, description: The signed-in customer }

tools:
  # These three need no code: their names and arguments say what they do.
  get_user_profile:
    mode: mock
    descriptor:
      description: Fetch a customer's account
      args:
        user_id: { type: str }

  list_invoices:
    mode: mock
    descriptor:
      description: List a customer's invoices
      args:
        user_id: { type: str }
        status: { type: str, enum: [open, paid, refunded], required: false }

  create_ticket:
    mode: mock
    descriptor:
      description: Open a support ticket
      args:
        user_id: { type: str }
        subject: { type: str }

  # This one is declared.
  switch_plan:
    mode: mock
    descriptor:
      description: Move a customer to another plan
      args:
        user_id: { type: str }
        to: { type: str, enum: [free, pro, enterprise] }
    behavior: { update: user, map: { to: plan } }
    state_updates: { plan: plan }

  # This one has rules, so it has a function in mocks.star.
  refund_invoice:
    mode: mock
    descriptor:
      description: Refund a paid invoice to the customer's balance
      args:
        invoice_id: { type: str }
        note: { type: str, required: false }
      business_rules:
        - Only a paid invoice can be refunded
        - An invoice can be refunded for 90 days
      error_cases:
        - { when: the invoice is not paid, message: invoice is not paid }
        - { when: the invoice is over 90 days old, message: invoice is too old to refund }

world_state:
  now: 2027-01-15T09:00:00Z
  user_surfaces: [email]
  entity_types:
    user:
      fields:
        id: { type: string, required: true }
        email: { type: string, required: true }
        plan: { type: string, enum: [free, pro, enterprise], required: true }
        balance: { type: float, required: true, default: 0 }
      records:
        - { id: u_1, email: first@example.com, plan: pro }
        - { id: u_2, email: second@example.com, plan: free }
    invoice:
      fields:
        invoice_id: { type: string, required: true }
        user_id: { type: string, required: true, ref: user }
        amount: { type: float, required: true }
        status: { type: string, enum: [open, paid, refunded], required: true }
        issued_on: { type: date, required: true }
        note: { type: string, required: false }
      records: records/invoices.csv
    ticket:
      fields:
        id: { type: string, required: true }
        user_id: { type: string, required: true, ref: user }
        subject: { type: string, required: true }
        status: { type: string, enum: [open, closed], required: true }
        created_at: { type: datetime, required: true }
