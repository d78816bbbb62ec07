def spin(world, steps):
    total = 0
    for step in range(steps):
        total = (total + step) % 1009
    return total
