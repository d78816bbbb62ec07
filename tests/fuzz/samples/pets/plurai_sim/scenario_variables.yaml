kind: { values: [dog, cat], sets: pet.kind }
tone: [calm, impatient]
