project: ledger
anonymize: false

tools:
  add: { descriptor: { args: { tag: str, amount: int } } }
  append: { descriptor: { args: { tag: str, work: int } } }
  read: { descriptor: { args: { tag: str } } }

world_state:
  entity_types:
    book:
      fields:
        total: { type: int, required: true }
        lines: { type: int, required: true }
    line:
      fields:
        tag: { type: string, required: true }
