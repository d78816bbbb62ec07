# A session can start from a scenario:
#
# - id: downgrade
#   goal: You are on the pro plan, and want the free one.
#   state: { user: { u_1: { plan: pro } } }
#   expect:
#     actions: [{ tool: update_user, args: { user_id: u_1, plan: free } }]
