//! Tools answered without code: declared behaviors, inference and seeded values.

use serde_json::{Value, json};

use crate::support::{Project, Store, serve};

const WORLD: &str = "
agent_context: { fields: { user_id: { type: str, required: true } } }
world_state:
  now: 2027-01-15T09:00:00Z
  entity_types:
    user:
      fields:
        id: { type: string, required: true }
        email: { type: string, required: true }
        plan: { type: string, enum: [free, pro], required: true }
      records: [{ id: u1, email: a@example.com, plan: free }, { id: u2, email: b@example.com, plan: pro }]
    order:
      fields:
        order_id: { type: int, required: true }
        user_id: { type: string, required: true, ref: user }
        title: { type: string, required: true }
        total: { type: float, required: true, default: 0 }
        status: { type: string, enum: [pending, shipped, cancelled], required: true }
        created_at: { type: datetime, required: true }
      records:
        - { order_id: 10, user_id: u1, title: Red kettle, total: 20, status: shipped, created_at: 2027-01-01T10:00:00Z }
        - { order_id: 11, user_id: u1, title: Blue kettle, total: 35.5, status: pending, created_at: now-1d }
        - { order_id: 12, user_id: u2, title: Red lamp, total: 80, status: pending, created_at: now }
    support_category: { fields: { id: { type: str, required: true } } }
";

fn project(tools: &[(&str, &str)]) -> Project {
    let tools: String = tools.iter().map(|(name, rest)| format!("  {name}: {{ {rest} }}\n")).collect();
    Project::new(&format!("tools:\n{tools}{WORLD}"))
}

fn ids(orders: Value) -> Vec<u64> {
    orders.as_array().unwrap().iter().map(|order| order["order_id"].as_u64().unwrap()).collect()
}

#[test]
fn check_shows_each_decision() {
    let tools = [
        ("get_user_profile", "user_id: str"),
        ("fetchOrder", "orderId: int"),
        ("crm_get_user", "id: str"),
        ("order_get", "order_id: int"),
        ("get_current_user", ""),
        ("find_user_by_email", "email: str"),
        ("get_order_status", "order_id: int"),
        ("get_user_orders", "user_id: str, limit: int, sort: str"),
        ("list_my_orders", ""),
        ("list_pending_orders", "min_total: float"),
        ("listSupportCategories", ""),
        ("search_orders", "query: str"),
        ("create_order", "user_id: str, title: str"),
        ("place_order", "user_id: str"),
        ("update_user", "user_id: str, plan: str, reason: str"),
        ("change_email", "user_id: str, new_email: str"),
        ("cancel_order", "order_id: int"),
        ("delete_order", "order_id: int"),
        ("add_user_note", "user_id: str, note: str"),
        ("remove_item_from_order", "order_id: int, item: str"),
        ("delete_order_photo", "order_id: int"),
        ("delete_orders", "user_id: str"),
        ("delete_user", "email: str"),
        ("can_delete_order", "order_id: int"),
        ("refund_order", "order_id: int"),
        ("get_user_invoices", "user_id: str"),
        ("get_weather", "city: str"),
        ("remove_from_watchlist", "user_id: str, symbol: str"),
        ("remove_order_from_cart", "order_id: int"),
        ("add_user_to_team", "user_id: str"),
        ("submit_order", "order_id: int, user_id: str"),
        ("destroy_order", "order_id: int, line: int"),
        ("edit_user", "customer_number: str, plan: str"),
        ("get_orders_by_email", "email: str"),
        ("get_latest_order", "user_id: str"),
        ("search_docs", "query: str"),
    ];
    let tools = tools.map(|(name, args)| (name, format!("descriptor: {{ args: {{ {args} }} }}")));
    let mut tools: Vec<(&str, &str)> = tools.iter().map(|(name, rest)| (*name, rest.as_str())).collect();
    tools.push((
        "update_order",
        "descriptor: { args: { order_id: int, title: str }, business_rules: [Only while pending] }",
    ));
    insta::assert_snapshot!(project(&tools).run(&["check"]).stdout);
}

#[test]
fn descriptors_and_entity_types_alone_make_a_stateful_mock() {
    let project = project(&[
        ("get_user_profile", "descriptor: { args: { user_id: str }, returns: { user_id: str, plan: str } }"),
        ("getOrder", "descriptor: { args: { orderId: str } }"),
        ("list_my_orders", "descriptor: { args: { status: { type: str, required: false } } }"),
        (
            "search_orders",
            "descriptor: { args: { query: { type: str, default: '' }, min_total: { type: float, required: false }, created_after: { type: date, required: false }, limit: { type: int, default: 9 } } }",
        ),
        (
            "list_orders",
            "descriptor: { args: {}, returns: { orders: { type: list, items: { fields: { title: str } } }, count: int } }",
        ),
        ("create_order", "descriptor: { args: { user_id: str, title: str } }"),
        (
            "update_user",
            "descriptor: { args: { user_id: str, plan: { type: str, required: false }, email: { type: str, required: false } } }",
        ),
        ("cancel_order", "descriptor: { args: { order_id: int } }"),
        ("delete_order", "descriptor: { args: { order_id: int }, returns: { success: bool, order_id: int } }"),
    ]);
    let (_service, mock) = serve(Store::Embedded, &project);
    let session = mock.open(json!({ "context": { "user_id": "u1" } }));
    let call = |tool, args: Value| session.call(tool, args);

    let created = call("create_order", json!({ "title": "Mug", "user_id": "u1" })).result();
    assert_eq!(
        created.to_string(),
        r#"{"order_id":13,"user_id":"u1","title":"Mug","status":"pending","created_at":"2027-01-15T09:00:00Z","total":0}"#
    );
    assert_eq!(call("getOrder", json!({ "orderId": "13" })).result(), created);
    assert_eq!(
        call("create_order", json!({ "title": "Mug", "user_id": "u9" })).tool_error("not_found"),
        "user not found"
    );

    assert_eq!(call("cancel_order", json!({ "order_id": 11 })).result()["status"], "cancelled");
    assert_eq!(call("delete_order", json!({ "order_id": 10 })).result(), json!({ "success": true, "order_id": 10 }));
    assert_eq!(call("getOrder", json!({ "orderId": "10" })).tool_error("not_found"), "order not found");
    assert_eq!(ids(call("list_my_orders", json!({})).result()), [11, 13]);
    assert_eq!(ids(call("list_my_orders", json!({ "status": "pending" })).result()), [13]);
    assert_eq!(mock.session().call("list_my_orders", "").result(), json!([]));

    assert_eq!(ids(call("search_orders", json!({ "query": "LAMP red" })).result()), [12]);
    assert_eq!(ids(call("search_orders", json!({ "min_total": 35.5, "limit": 1 })).result()), [11]);
    assert_eq!(ids(call("search_orders", json!({ "created_after": "2027-01-14" })).result()), [12, 13]);
    assert_eq!(
        call("list_orders", json!({})).result(),
        json!({ "orders": [{ "title": "Blue kettle" }, { "title": "Red lamp" }, { "title": "Mug" }], "count": 3 })
    );

    assert_eq!(
        call("update_user", json!({ "user_id": "u1", "plan": "pro", "email": null })).result()["email"],
        "a@example.com"
    );
    call("update_user", json!({ "user_id": "u1", "plan": "gold" })).tool_error("invalid_arguments");
    assert_eq!(
        call("get_user_profile", json!({ "user_id": "u1" })).result(),
        json!({ "user_id": "u1", "plan": "pro" })
    );
}

#[test]
fn a_declared_behavior_comes_before_inference() {
    let project = project(&[
        (
            "delete_order",
            "descriptor: { args: { number: int } }, behavior: { update: order, map: { number: order_id }, where: { status: [pending] }, otherwise: too late, set: { status: cancelled } }",
        ),
        ("backlog", "behavior: { list: order, where: { status: pending } }"),
        ("get_user", "behavior: { result: null }"),
    ]);
    let (_service, mock) = serve(Store::Embedded, &project);
    assert_eq!(mock.call("delete_order", json!({ "number": 11 })).result()["status"], "cancelled");
    assert_eq!(mock.call("delete_order", json!({ "number": 11 })).tool_error("precondition_failed"), "too late");
    assert_eq!(ids(mock.call("backlog", "").result()), [12]);
    assert_eq!(mock.call("get_user", "").result(), Value::Null);
}

#[test]
fn a_behavior_that_cannot_work_is_an_error() {
    for (behavior, cause) in [
        ("{ get: usr }", "did you mean `user`?"),
        ("{ get: user, list: user }", "exactly one of"),
        ("{ delete: order }", "no argument identifies the `order` by `order_id`"),
        ("{ update: user, set: { plan: gold } }", "must be `free` or `pro`"),
        ("{ list: user, where: { pln: pro } }", "did you mean `plan`?"),
        ("{ get: user, map: { user: id } }", "did you mean `user_id`?"),
    ] {
        let errors =
            project(&[("tool", &format!("descriptor: {{ args: {{ user_id: str }} }}, behavior: {behavior}"))]).errors();
        assert!(errors.contains(cause), "{errors}");
    }
}

#[test]
fn a_seeded_value_fits_returns_and_repeats() {
    let returns = r"{ city: str, sky: { enum: [clear, wet] }, degrees: { type: int, minimum: -5, maximum: -1 }, code: { type: str, pattern: '^[A-Z]{2}-\d{3}$' }, days: { type: list, minItems: 4, items: date } }";
    let (_service, mock) = serve(
        Store::Embedded,
        &project(&[("get_weather", &format!("descriptor: {{ args: {{ city: str }}, returns: {returns} }}"))]),
    );
    let weather =
        |seed: u64| mock.open(json!({ "seed": seed })).call("get_weather", json!({ "city": "Oslo" })).result();
    assert_eq!(weather(1), weather(1));
    assert_ne!(weather(1), weather(2));
    for result in (0..20).map(weather) {
        let code = result["code"].as_str().unwrap();
        assert!(result["city"] == "Oslo" && ["clear", "wet"].contains(&result["sky"].as_str().unwrap()), "{result}");
        assert!(
            (-5..=-1).contains(&result["degrees"].as_i64().unwrap()) && result["days"].as_array().unwrap().len() == 4,
            "{result}"
        );
        assert!(
            code[..2].bytes().all(|letter| letter.is_ascii_uppercase())
                && code.len() == 6
                && code[3..].parse::<u16>().is_ok(),
            "{result}"
        );
    }
}

#[test]
fn searches_and_pages_read_as_an_agent_expects() {
    let paged = "{ orders: { type: list, items: int }, total: int, has_more: bool }";
    let project = project(&[
        ("search_orders", "descriptor: { args: { title: str, status: { enum: [all, pending], default: all } } }"),
        ("list_orders", &format!("descriptor: {{ args: {{ limit: int, offset: int }}, returns: {paged} }}")),
    ]);
    let (_service, mock) = serve(Store::Embedded, &project);
    assert_eq!(ids(mock.call("search_orders", json!({ "title": "KETTLE" })).result()), [10, 11]);
    let page = |offset: u64| mock.call("list_orders", json!({ "limit": 2, "offset": offset })).result();
    assert_eq!(
        [page(0), page(2)],
        [
            json!({ "orders": [10, 11], "total": 3, "has_more": true }),
            json!({ "orders": [12], "total": 3, "has_more": false })
        ]
    );
}

#[test]
fn only_records_are_captured_from_an_observed_result() {
    let (_service, mock) =
        serve(Store::Embedded, &project(&[("search_user_docs", "mode: observe"), ("fetch_user", "mode: observe")]));
    let session = mock.session();
    session.post("/observe/search_user_docs", json!({ "result": [{ "id": "u1", "email": "a title" }] })).ok();
    assert_eq!(session.changes().get("user"), None);
    let order = json!({ "order_id": 20, "user_id": "u3", "title": "Mug", "status": "pending", "created_at": "2027-01-01T00:00:00Z" });
    let as_text = json!({ "userId": "u3", "email": "c@example.com", "plan": "pro", "orders": [order] }).to_string();
    session.post("/observe/fetch_user", json!({ "result": as_text })).ok();
    assert_eq!(
        (&session.changes()["user"]["u3"]["id"], &session.changes()["order"]["20"]["title"]),
        (&json!("u3"), &json!("Mug"))
    );
}

#[test]
fn a_tool_sends_to_a_surface_with_no_code() {
    let config = "world_state: { user_surfaces: [email, receipt_email, sms] }\ntools:
  send_receipt_email: { descriptor: { args: { to: str } } }
  text_customer: { descriptor: { args: { to: str } }, behavior: { notify: sms } }
  send_email_to_manager: { descriptor: { args: { to: str } } }
  send_email_settings: { descriptor: { args: { to: str } } }";
    let project = Project::new(config);
    let (_service, mock) = serve(Store::Embedded, &project);
    let session = mock.session();
    for tool in ["send_receipt_email", "text_customer", "send_email_to_manager", "send_email_settings"] {
        session.call(tool, json!({ "to": "x" })).result();
    }
    let sent: Vec<_> = session.journal().into_iter().map(|mut entry| entry["notifications"].take()).collect();
    let to = |surface: &str| json!([{ "surface": surface, "payload": { "to": "x" } }]);
    assert_eq!(sent, [to("receipt_email"), to("sms"), json!(null), json!(null)]);
    project.edit("plurai.config.yaml", "notify: sms", "notify: smss");
    assert!(project.errors().contains("names the unknown surface `smss`"));
}
