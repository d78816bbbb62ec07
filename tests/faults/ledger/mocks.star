# Every result depends on all the writes before it, so a call that ran on a stale world shows.

def _book(world):
    return world.get("book", "main") or {"total": 0, "lines": 0}

def add(world, tag, amount):
    book = _book(world)
    book["total"] += amount
    world.put("book", "main", book)
    return dict(book, tag = tag)

def append(world, tag, work):
    book = _book(world)
    book["lines"] += 1
    world.put("book", "main", book)

    # Time between the two writes, for a kill to land in.
    spent = 0
    for step in range(work):
        spent += step
    world.put("line", str(book["lines"]), {"tag": tag})
    return dict(book, tag = tag)

def read(world, tag):
    return dict(_book(world), tag = tag)
