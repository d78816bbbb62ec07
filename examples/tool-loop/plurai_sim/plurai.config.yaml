# yaml-language-server: $schema=../../../docs/plurai.config.schema.json
project: tool-loop

tools:
  get_order:
    mode: mock
    descriptor:
      description: Look an order up
      args:
        order_id: { type: str }

  cancel_order:
    mode: mock
    descriptor:
      description: Cancel an order that has not shipped
      args:
        order_id: { type: str }
    behavior:
      update: order
      where: { status: placed }
      otherwise: only an order that has not shipped can be cancelled
      set: { status: cancelled }

world_state:
  entity_types:
    order:
      fields:
        order_id: { type: string, required: true }
        item: { type: string, required: true }
        status: { type: string, enum: [placed, shipped, cancelled], required: true }
      records:
        - { order_id: o_1, item: kettle, status: placed }
        - { order_id: o_2, item: teapot, status: shipped }
