//! `import`: API documents, tool lists and traces, and tools at their own routes.

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{Project, Ran, Store, serve};

on_both_stores!(a_client_of_the_api_needs_only_a_base_url_and_a_token);

const PETS: &str = r#"openapi: 3.0.3
info: { title: Pets, version: "1" }
paths:
  /pets:
    get:
      operationId: listPets
      parameters:
        - { name: limit, in: query, schema: { type: integer, maximum: 100 } }
        - { name: status, in: query, schema: { type: array, items: { type: string } } }
      responses:
        200: { description: ok, content: { application/json: { schema: { type: array, items: { $ref: '#/components/schemas/Pet' } } } } }
    post:
      operationId: addPet
      requestBody: { required: true, content: { application/json: { schema: { $ref: '#/components/schemas/Pet' } } } }
      responses:
        201: { description: made, content: { application/json: { schema: { $ref: '#/components/schemas/Pet' } } } }
        422: { description: Unfit }
  /pets/{petId}:
    parameters: [{ name: petId, in: path, required: true, schema: { type: integer } }]
    get:
      operationId: showPet
      responses:
        200: { description: ok, content: { application/json: { schema: { $ref: '#/components/schemas/Pet' } } } }
        default: { description: error, content: { application/json: { schema: { $ref: '#/components/schemas/Error' } } } }
    delete: { responses: { 204: { description: gone } } }
  /pets/mine: { get: { operationId: mine, responses: { 200: { description: ok, content: { application/json: { schema: { const: own } } } } } } }
  /state: { get: { operationId: health, responses: { 200: { description: ok, content: { application/json: { schema: { const: up } } } } } } }
components:
  schemas:
    Pet:
      type: object
      required: [id, name]
      properties: { id: { type: integer, readOnly: true }, name: { type: string }, status: { type: string, nullable: true, enum: [here, sold] } }
    Error: { type: object, required: [code, message], properties: { code: { type: integer }, message: { type: string } } }
"#;

fn import(project: &Project, name: &str, text: impl ToString, more: &[&str]) -> Ran {
    std::fs::write(project.root.path().join(name), text.to_string()).unwrap();
    project.run(&[&["import", name, "--json"], more].concat())
}

fn listed(names: &[&str]) -> Value {
    names.iter().map(|name| json!({ "name": name, "inputSchema": { "type": "object", "properties": { "id": { "type": "string" } }, "required": ["id"] } })).collect()
}

fn a_client_of_the_api_needs_only_a_base_url_and_a_token(store: Store) {
    let project = Project::empty();
    import(&project, "pets.yaml", PETS, &[]).json(0);
    let (_service, mock) = serve(store, &project);
    let session = mock.session();
    let agent = session.as_agent();
    let made = agent.post("/pets", json!({ "name": "Rex", "status": "here" }));
    assert_eq!((made.status, made.body), (201, json!({ "id": 1, "name": "Rex", "status": "here" })));
    assert_eq!(
        agent.with("content-type", "application/x-www-form-urlencoded").post("/pets", "name=Tom+Cat&status=sold").body
            ["name"],
        "Tom Cat"
    );
    assert_eq!(agent.get("/pets/1").ok()["name"], "Rex");
    assert_eq!(
        agent.get("/pets?limit=5&status=sold&status=lost").ok(),
        json!([{ "id": 2, "name": "Tom Cat", "status": "sold" }])
    );
    assert_eq!((agent.get("/pets/mine").ok(), agent.get("/http/state").ok()), (json!("own"), json!("up")));
    assert_eq!(
        (agent.post("/pets", "{}").status, agent.get("/pets?limit=many").status, agent.get("/cats").status),
        (422, 400, 404)
    );
    assert_eq!(agent.try_send(Method::DELETE, "/pets/1", String::new()).unwrap().status, 204);
    let gone = agent.get("/pets/1");
    assert_eq!((gone.status, gone.body), (404, json!({ "code": 404, "message": "pet not found" })));
    assert_eq!(session.journal()[0]["tool"], "addPet");

    let (client, url) = (reqwest::blocking::Client::new(), format!("{}/pets/2", agent.url));
    let ways = [
        client.get(&url).header("x-api-key", &agent.token),
        client.get(&url).header("authorization", format!("token {}", agent.token)),
        client.get(&url).basic_auth(&agent.token, None::<&str>),
        client.get(&url).query(&[("api_key", &agent.token)]),
        client.get(&url),
        client.get(&url).header("x-api-key", mock.session().session_token),
    ];
    assert_eq!(ways.map(|request| request.send().unwrap().status().as_u16()), [200, 200, 200, 200, 401, 403]);
}

#[test]
fn importing_a_newer_document_keeps_edits_and_the_url() {
    let project = Project::empty();
    import(&project, "v1.yaml", PETS, &[]).json(0);
    project.write("mocks.star", "def mine(world):\n    return 'handled'\n");
    project.edit("plurai.config.yaml", "  health:\n    mode: mock\n", "  health: # Public.\n    mode: real\n");
    let (service, mock) = serve(Store::Embedded, &project);

    let newer = PETS
        .replace("maximum: 100", "maximum: 500")
        .replace("components:\n", "  /owners: { get: { operationId: owners, responses: {} } }\ncomponents:\n");
    assert_eq!(import(&project, "v2.yaml", &newer, &["--check"]).json(1)["drift"].as_array().unwrap().len(), 2);
    import(&project, "v2.yaml", &newer, &[]).json(0);
    import(&project, "v2.yaml", &newer, &["--check"]).json(0);
    let config = project.read("plurai.config.yaml");
    assert!(config.contains("  health: # Public.\n    mode: real\n") && config.contains("maximum: 500"), "{config}");
    assert_eq!(service.deploy(&project).url, mock.url);
    assert_eq!((mock.session().get("/pets/mine").ok(), mock.session().get("/owners").status), (json!("handled"), 200));
    mock.session().with("idempotency-key", "k".repeat(1_000)).get("/owners").refusal(400, "invalid_request");
}

#[test]
fn an_empty_list_of_tools_is_added_to() {
    let project = Project::new("tools: []");
    import(&project, "tools.json", listed(&["get_a"]), &[]).json(0);
    assert_eq!(project.check()["tools"][0]["name"], "get_a");
}

#[test]
fn drift_from_the_real_catalogue_is_named() {
    let imported = Project::empty();
    import(&imported, "tools.json", listed(&["get_a", "get_b"]), &[]).json(0);
    import(&imported, "others.json", listed(&["get_z"]), &[]).json(0);
    import(&imported, "third.json", listed(&["get_z", "get_y"]), &[]).json(0);
    assert_ne!(import(&imported, "fourth.json", listed(&["get_a", "get_x"]), &[]).json(0)["warnings"], json!([]));
    assert!(imported.read("plurai.config.yaml").contains("get_b"));
    let by_hand = Project::new(
        "tools: { get_a: { descriptor: { args: { id: str } } }, get_b: { descriptor: { args: { id: str } } } }",
    );
    for project in [imported, by_hand] {
        import(&project, "now.json", listed(&["get_a", "get_b"]), &["--check"]).json(0);
        let before = project.read("plurai.config.yaml");
        let drift =
            import(&project, "now.json", listed(&["get_a", "fetch_b", "get_c"]), &["--check"]).json(1)["drift"].clone();
        assert_eq!(
            drift.as_array().unwrap().iter().map(|change| change["path"][1].clone()).collect::<Value>(),
            json!(["get_b", "fetch_b", "get_c"])
        );
        assert_eq!(
            import(
                &project,
                "now.json",
                listed(&["get_a", "get_b"]).to_string().replace("string", "integer"),
                &["--check"]
            )
            .code,
            1
        );
        assert_eq!(project.read("plurai.config.yaml"), before);
    }
}

#[test]
fn each_vendors_tool_list_gives_the_same_config() {
    let schema = json!({ "type": "object", "properties": { "id": { "type": "string" }, "note": { "anyOf": [{ "type": "string" }, { "type": "null" }], "default": null } }, "required": ["id"] });
    let forms = [
        json!([{ "type": "function", "function": { "name": "f", "description": "d", "parameters": schema } }]).to_string(),
        json!({ "model": "m", "tools": [{ "type": "function", "name": "f", "description": "d", "parameters": schema }, { "type": "web_search" }] }).to_string(),
        format!("\u{feff}{:#}\r\n", json!({ "name": "f", "description": "d", "input_schema": schema })),
        json!({ "jsonrpc": "2.0", "result": { "tools": [{ "name": "f", "description": "d", "inputSchema": schema }] } }).to_string(),
    ];
    for form in forms {
        let project = Project::empty();
        import(&project, "tools.json", &form, &[]).json(0);
        let config = project.read("plurai.config.yaml");
        assert!(config.ends_with("description: d\n      args:\n        id: { type: string }\n        note: { type: string, default: null, nullable: true }\n"), "{config}");
    }
}

#[test]
fn a_recursive_schema_is_bounded_and_a_dangling_reference_is_refused() {
    let node = json!({ "content": { "application/json": { "schema": { "$ref": "#/components/schemas/Node" } } } });
    let children = json!({ "type": "array", "items": { "$ref": "#/components/schemas/Node" } });
    let document = json!({
        "openapi": "3.1.0",
        "paths": { "/tree": { "put": { "operationId": "plant", "requestBody": node, "responses": { "200": node } } } },
        "components": { "schemas": { "Node": { "type": "object", "required": ["children"], "properties": { "children": children } } } },
    });
    let project = Project::empty();
    import(&project, "tree.json", &document, &[]).json(0);
    fn is_node(value: &Value) -> bool {
        value["children"].as_array().is_some_and(|children| children.iter().all(is_node))
    }
    let nested = |leaf: Value| (0..8).fold(leaf, |inner, _| json!({ "children": [inner] })).to_string();
    let result =
        project.run(&["call", "plant", &nested(json!({ "children": [] })), "--json"]).json(0)["result"].clone();
    assert!(is_node(&result), "{result}");
    assert_eq!(project.run(&["call", "plant", &nested(json!({ "children": 3 }))]).code, 1);

    let (project, broken) = (
        Project::empty(),
        document.to_string().replace(r#""items":{"$ref":"#, r##""items":{"$ref":"#/gone","x-was":"##),
    );
    let message = import(&project, "tree.json", broken, &[]).json(2)["error"]["diagnostics"][0]["message"].to_string();
    assert!(
        message.contains("paths./tree.put.requestBody") && message.contains("`#/gone`, which leads nowhere"),
        "{message}"
    );
    assert!(!project.path("").exists());
}

#[test]
fn traces_give_a_brief_records_and_a_scenario_and_replay_measures_the_mock() {
    let call = |tool: &str, args: Value, result: Value| {
        let function = json!({ "name": tool, "arguments": args.to_string() });
        [
            json!({ "role": "assistant", "tool_calls": [{ "id": "c", "function": function }] }),
            json!({ "role": "tool", "tool_call_id": "c", "content": result.to_string() }),
        ]
    };
    let order = |id: &str, status: &str| json!({ "order_id": id, "status": status, "total": 5 });
    let read = |id: &str, status: &str| call("get_order", json!({ "order_id": id }), order(id, status));
    let conversation = |id: &str, calls: &[[Value; 2]]| {
        json!({ "id": id, "messages": ([vec![json!({ "role": "user", "content": "About *my* order" })], calls.concat()].concat()) }).to_string()
    };
    let change = call("update_order", json!({ "order_id": "o_1", "status": "void" }), order("o_1", "void"));
    let traces = [
        conversation("a", &[read("o_1", "open"), read("o_2", "sent")]),
        conversation("b", &[read("o_1", "held"), change, read("o_1", "void")]),
    ]
    .join("\n");

    let project = Project::empty();
    project.git(&["init", "--quiet"]);
    let made = import(&project, "day.jsonl", &traces, &[]).json(0);
    assert_eq!((&made["tools"], &made["records"]), (&json!(["get_order", "update_order"]), &json!({ "order": 2 })));
    assert!(
        project.read("traces/brief.md").contains("- 4 × get\\_order\n")
            && project.read("traces/brief.md").contains("2 × About \\*my\\* order")
    );
    assert_ne!(project.git(&["check-ignore", "plurai_sim/traces/day.jsonl"]), "");
    let replayed = project.run(&["replay", "day.jsonl", "--strict", "--json"]).json(1);
    assert_eq!(
        (&replayed["calls"], &replayed["differences"][0]["conversation"]),
        (&json!({ "total": 5, "matched": 4 }), &json!("b"))
    );

    project.write("../idle.jsonl", r#"{"messages": [{"role": "user", "content": "Hello"}]}"#);
    assert_eq!(project.run(&["replay", "idle.jsonl", "--strict", "--json"]).json(1)["calls"]["total"], 0);

    project.edit("records/order.traces.json", "\"sent\"", "\"sent\",\"mine\":1");
    import(&project, "day.jsonl", &traces, &["--scenario", "b"]).json(0);
    let scenarios = project.read("scenarios.yaml");
    assert!(
        scenarios.contains("status: held")
            && scenarios.contains("tool: update_order")
            && project.read("records/order.traces.json").contains("mine"),
        "{scenarios}"
    );
    project.run(&["audit", "--json"]).json(0);
    assert_eq!(project.run(&["replay", "day.jsonl", "--json"]).json(0)["differences"][0]["conversation"], "a");
    assert_eq!(import(&project, "day.jsonl", &traces, &["--scenario", "c"]).code, 2);
}
