policies:
  - { id: once, rule: A pet is adopted once, tool: adopt_pet, error: pet is already adopted }
