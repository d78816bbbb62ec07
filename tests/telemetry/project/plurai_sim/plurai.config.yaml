project: traced
anonymize: false

tools:
  keep:
    mode: mock
    descriptor:
      description: Store the text, and return it
      args:
        text: { type: str }
  refuse:
    mode: mock
    descriptor:
      description: Refuses, and quotes the text
      args:
        text: { type: str }
  crash:
    mode: mock
    descriptor:
      description: Has a bug, whose message quotes the text
      args:
        text: { type: str }
  shout:
    mode: real

world_state:
  entity_types:
    note:
      fields:
        id: { type: string, required: true }
        text: { type: string, required: true }

models:
  user: user-model
  judge: judge-model
