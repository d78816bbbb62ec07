openapi: 3.0.3
info: { title: Pets, version: "1" }
paths:
  /pets:
    get:
      operationId: listPets
      summary: Lists pets
      parameters:
        - { name: limit, in: query, schema: { type: integer, minimum: 1, maximum: 50, default: 10 } }
      responses:
        "200":
          description: Pets
          content: { application/json: { schema: { type: array, items: { $ref: "#/components/schemas/Pet" } } } }
    post:
      requestBody:
        content: { application/json: { schema: { $ref: "#/components/schemas/NewPet" } } }
      responses:
        "201": { $ref: "#/components/responses/Pet" }
        "409": { description: Taken, content: { application/json: { example: { message: taken } } } }
  /pets/{id}:
    parameters: [{ name: id, in: path, required: true, schema: { type: string, format: uuid } }]
    get:
      operationId: getPet
      responses:
        "200": { $ref: "#/components/responses/Pet" }
        4XX: { description: No such pet }
components:
  responses:
    Pet:
      description: A pet
      content: { application/json: { schema: { $ref: "#/components/schemas/Pet" } } }
  schemas:
    NewPet:
      type: object
      required: [name]
      properties:
        name: { type: string, maxLength: 20 }
        kind: { type: string, enum: [dog, cat], nullable: true }
        mother: { oneOf: [{ $ref: "#/components/schemas/Pet" }, { type: string }] }
    Pet:
      allOf:
        - $ref: "#/components/schemas/NewPet"
        - { type: object, required: [id], properties: { id: { type: string, format: uuid, readOnly: true } } }
