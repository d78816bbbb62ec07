def adopt_pet(world, pet_id):
    pet = world.get("pet", pet_id)
    if not pet:
        fail("pet not found", code = "not_found")
    if pet["adopted"]:
        fail("pet is already adopted")
    pet["adopted"] = True
    world.put("pet", pet_id, pet)
    age = days_between(pet.get("born_on", "2026-01-01"), world.now())
    world.notify("email", {"text": "{} costs {:>8,.2f}".format(pet["name"], round(pet["fee"], 2))})
    return {"id": pet_id, "days": age, "tags": sorted([tag.upper()[:3] for tag in pet.get("tags", [])])}
