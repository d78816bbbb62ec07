- id: adopt
  tags: [adoption]
  turns: [I will take pet_1]
  context: { owner_id: o_1 }
  expect:
    actions: [{ tool: adopt_pet, args: { pet_id: pet_1 } }]
    ignore: [pet.tags]
    says: ["120.50"]
- id: retry
  turns: [Add Ben, { message: Try again }]
  context: { owner_id: o_2 }
  state: { pet: { pet_3: null, pet_2: { born_on: today-1d } } }
  seed: 7
  now: 2027-02-01T00:00:00Z
  max_turns: 4
  faults:
    - { tool: create_pet, call: 1, after_effect: true, error: { code: timeout, message: try again } }
    - { tool: get_pet, probability: 0.5, error: { code: unavailable, message: down } }
  expect:
    actions: [{ tool: create_pet, args: { name: Ben, kind: dog, fee: 5 } }]
    checks: [{ called: { tool: create_pet, at_least: 1, at_most: 2 } }]
