# yaml-language-server: $schema=plurai.config.schema.json
project: PROJECT

# Replace these with your agent's tools. `mockyard check` shows how each will be answered.
tools:
  get_user:
    mode: mock
    descriptor:
      description: Fetch a user's account
      args:
        user_id: { type: str }
  update_user:
    mode: mock
    descriptor:
      description: Change a user's plan
      args:
        user_id: { type: str }
        plan: { type: str, enum: [free, pro] }

world_state:
  entity_types:
    user:
      fields:
        id: { type: string, required: true }
        plan: { type: string, enum: [free, pro], required: true }
      # Or the path of a JSON, JSON Lines, YAML or CSV file.
      records:
        - { id: u_1, plan: free }
