confirm: [adopt_pet]
never: [update_pet]
grounded: [pet_id]
ignore: [pet.name]
