def read_item(world, item_id):
    return world.get("item", item_id) or fail("item not found")

def find_items(world, shelf):
    return world.find("item", shelf = shelf)

def total_stock(world):
    return sum([item["stock"] for item in world.all("item").values()])

def label_item(world, item_id, label):
    item = read_item(world, item_id)
    item["label"] = label
    world.put("item", item_id, item)
    return item

def endless_loop(world):
    for _ in range(2000000000):
        for _ in range(2000000000):
            pass

def huge_allocation(world, size):
    return len("x" * size)

def huge_result(world, size):
    return "x" * size
