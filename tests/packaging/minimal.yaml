image:
  repository: mockyard
secrets:
  databaseUrl: {name: stores}
