project: notes

tools:
  create_note:
    mode: mock
    descriptor:
      description: Write a note
      args:
        text: { type: str, description: What it says }
        labels: { type: dict, required: false }
  get_note:
    mode: mock
    descriptor:
      description: Read a note
      args:
        note_id: { type: str }
  list_notes:
    mode: mock
    descriptor: { description: Read every note }
  echo:
    mode: mock
    descriptor:
      description: Return the value
      args:
        value: { type: any, nullable: true }
  write_then_fail:
    mode: mock
    descriptor: { description: Always refuses }
  write_then_crash:
    mode: mock
    descriptor: { description: Has a bug }
  get_weather:
    mode: real
  fetch_note:
    mode: observe

world_state:
  entity_types:
    note:
      fields:
        id: { type: string, required: true }
        text: { type: string, required: true }
        labels: { type: dict, required: false }
