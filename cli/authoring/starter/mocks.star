# A function named like a tool answers that tool. Write one where a tool has rules to enforce:
#
# def update_user(world, user_id, plan):
#     user = world.get("user", user_id)
#     if not user:
#         fail("user not found", code = "not_found")
#     if user["plan"] == plan:
#         fail("already on that plan")
#     user["plan"] = plan
#     world.put("user", user_id, user)
#     return user
