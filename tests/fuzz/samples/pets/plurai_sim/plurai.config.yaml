project: pets
agent_context:
  fields:
    owner_id: { type: string, required: true }
closed_class_detectors:
  pet_id: { pattern: 'pet_\d+' }
tools:
  get_pet:
    mode: mock
    http: GET /pets/{pet_id}
    descriptor:
      args: { pet_id: str }
      error_cases:
        - { status: 404, code: not_found, message: pet not found, body: { error: { text: $message } } }
  list_pets:
    mode: mock
    http: GET /pets
    descriptor:
      args:
        kind: { type: str, enum: [dog, cat], required: false }
        tags: { type: array, items: { type: str }, required: false }
        limit: { type: int, minimum: 1, maximum: 50, default: 10 }
  create_pet:
    mode: mock
    http: { route: POST /pets, status: 201 }
    behavior: { create: pet }
    descriptor:
      args:
        name: str
        kind: { type: str, enum: [dog, cat] }
        fee: float
        born_on: { type: date, required: false }
        tags: { type: array, items: { type: str }, required: false }
  update_pet:
    mode: mock
    http: PATCH /pets/{pet_id}
    behavior: { update: pet }
    descriptor:
      args: { pet_id: str, fee: float, born_on: { type: date, required: false } }
  adopt_pet:
    mode: mock
    descriptor:
      args: { pet_id: str }
      error_cases:
        - { when: the pet is adopted, message: pet is already adopted }
  get_weather:
    mode: observe
    descriptor:
      args: { city: str }
      returns: { degrees: int }
world_state:
  now: 2027-01-15T09:00:00Z
  user_surfaces: [email]
  entity_types:
    pet:
      fields:
        id: { type: string, required: true, pattern: '^pet_\d+$' }
        name: { type: string, required: true }
        kind: { type: string, enum: [dog, cat], required: true }
        fee: { type: float, required: true }
        born_on: { type: date, required: false }
        adopted: { type: bool, required: true, default: false }
        tags: { type: array, items: { type: str }, required: false }
      records: records/pets.csv
    owner:
      fields:
        id: { type: string, required: true }
        seen_at: { type: datetime, required: true }
      records: records/owners.yaml
    visit:
      key: [owner_id, pet_id]
      fields:
        owner_id: { type: string, required: true, ref: owner }
        pet_id: { type: string, required: true, ref: pet }
        minutes: { type: int, required: true, minimum: 1, maximum: 90 }
      records: records/visits.jsonl
    note:
      fields:
        id: { type: string, required: true }
        text: { type: string, required: true }
        stars: { type: int, required: false }
      records: records/notes.json
    voucher:
      fields:
        id: { type: string, required: true, pattern: '^V-[A-Z]{2}\d{3}$' }
        owner_id: { type: string, required: true, ref: owner }
        worth: { type: float, required: true, minimum: 1, maximum: 50 }
        uses: { type: int, required: true, minimum: 0, maximum: 3 }
