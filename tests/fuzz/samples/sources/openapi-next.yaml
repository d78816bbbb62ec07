# openapi.yaml after a release: importing it changes, adds and removes keys of the config.
openapi: 3.0.3
info: { title: Pets, version: "2" }
paths:
  /pets:
    get:
      operationId: listPets
      summary: "Lists pets: the newest first"
      parameters: [{ name: page, in: query, schema: { type: integer } }]
      responses: { "200": { description: Pets } }
  /pets/{id}:
    parameters: [{ name: id, in: path, required: true, schema: { type: integer } }]
    get: { operationId: getPet, responses: { "200": { description: A pet } } }
    delete: { operationId: deletePet, responses: { "204": { description: Gone } } }
