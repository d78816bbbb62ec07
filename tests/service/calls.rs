//! What happens to a call: its arguments, idempotency keys, faults and modes.

use serde_json::{Value, json};

use crate::support::{Api, Project, Store, at_once, serve};

on_both_stores!(
    bad_arguments_are_the_agents_error_and_are_journalled,
    values_pass_through_exactly,
    a_repeated_idempotency_key_returns_the_first_reply,
    faults_strike_where_they_are_aimed,
    real_calls_are_journalled_and_observed_ones_captured,
);

fn echo() -> Project {
    let config = "
tools:
  echo:
    descriptor:
      args:
        value: { type: any, required: false }
        options: { type: dict, required: false, fields: { depth: { type: int, default: 2 } } }
        count: { type: int, minimum: +1, maximum: 1e3, default: 1 }
        when: { type: datetime, required: false }
  schema_echo:
    descriptor:
      input_schema:
        properties: { size: { $ref: '#/$defs/size' }, n: { type: integer, default: 3 } }
        required: [size]
        $defs: { size: { enum: [s, m] } }
world_state: { entity_types: { note: {} } }";
    let handlers = "
def echo(world, **args):
    world.put('note', 'last', args)
    return args

def schema_echo(world, **args):
    return args";
    Project::new(config).with("mocks.star", handlers)
}

fn bad_arguments_are_the_agents_error_and_are_journalled(store: Store) {
    let (_service, mock) = serve(store, &echo());
    let session = mock.session();
    let cases = [
        ("echo", r#"{"options": "{\"a\":1}"}"#, r#"argument `options` must be an object, not the string "{\"a\":1}""#),
        ("echo", r#"{"cuont": 2}"#, "argument `cuont` is not declared; did you mean `count`?"),
        ("echo", r#"{"count": "2"}"#, r#"argument `count` must be an integer, not the string "2""#),
        ("echo", r#"{"count": 2.5}"#, "argument `count` must be an integer, not the number 2.5"),
        (
            "echo",
            r#"{"count": 1001}"#,
            "argument `count` is invalid: the number 1001 is greater than the maximum of 1e+3",
        ),
        ("echo", r#"{"count": 0}"#, "argument `count` is invalid: the number 0 is less than the minimum of 1"),
        (
            "echo",
            r#"{"when": "today"}"#,
            r#"argument `when` must be a date and time such as 2027-01-02T09:30:00Z, not the string "today""#,
        ),
        ("echo", "[1]", "the arguments must be an object, not a list"),
        ("schema_echo", "{}", "argument `size` is required"),
        ("schema_echo", r#"{"size": "xl"}"#, r#"argument `size` must be `s` or `m`, not the string "xl""#),
        ("schema_echo", r#"{"size": "s", "m": 1}"#, "argument `m` is not declared; expected `size` or `n`"),
    ];
    for (tool, args, message) in cases {
        assert_eq!(session.call(tool, args).tool_error("invalid_arguments"), message);
    }
    assert_eq!(session.call("ehco", "").tool_error("unknown_tool"), "there is no tool `ehco`; did you mean `echo`?");
    assert_eq!((session.journal().len(), session.changes()), (cases.len() + 1, json!({})));

    session.call("echo", "{not json").refusal(400, "invalid_request");
    session
        .call("echo", format!(r#"{{"value": {}{}}}"#, "[".repeat(70), "]".repeat(70)))
        .refusal(400, "invalid_request");
    session.call("echo", "[".repeat(100_000)).refusal(400, "invalid_request");
    session.call("echo", json!({ "value": "x".repeat(3 << 20) })).refusal(413, "too_large");
    assert_eq!(
        session.call("schema_echo", json!({ "size": "s" })).ok(),
        json!({ "seq": cases.len() + 2, "result": { "size": "s", "n": 3 } })
    );
}

fn values_pass_through_exactly(store: Store) {
    let (mut service, mock) = serve(store, &echo());
    let session = mock.session();
    let exact = r#"{"z":[9223372036854775807,-9223372036854775808,18446744073709551615,0.1,25.0,1234567.89,5e-324],"a":"nul\u0000 é 🦀"}"#;
    assert_eq!(session.call("echo", format!(r#"{{"value": {exact}}}"#)).result()["value"].to_string(), exact);
    service.restart();
    let session = session.via(&service);
    assert_eq!(session.records()["note"]["last"]["value"].to_string(), exact);

    let filled =
        session.call("echo", r#"{"count": 25.0, "value": 19.90, "when": null, "options": {"kept": true}}"#).result();
    assert_eq!(filled.to_string(), r#"{"count":25,"value":19.9,"options":{"kept":true,"depth":2}}"#);
    for beyond in ["18446744073709551616", "1e400", "1e-400", "0.12345678901234567890123", "9007199254740993.0"] {
        let message = session.call("echo", format!(r#"{{"value": [{beyond}]}}"#)).tool_error("invalid_arguments");
        assert!(message.contains("`value.0`") && message.contains("holds exactly"), "{message}");
    }
    let large = "x".repeat(1 << 20);
    assert_eq!(session.call("echo", json!({ "value": large })).result()["value"], large);
}

fn a_repeated_idempotency_key_returns_the_first_reply(store: Store) {
    let (first, mock) = serve(store, &echo());
    let (replicas, session) = ([first.replica(), first], mock.session());
    let keyed = session.with("idempotency-key", "k");
    let replies = at_once(6, |index| keyed.via(&replicas[index % 2]).call("echo", r#"{"count": 2, "value": 1}"#).ok());
    assert!(replies.iter().all(|reply| *reply == replies[0]));
    session.call("echo", "").result();
    assert_eq!(keyed.call("echo", r#"{"value": 1.0, "count": 2}"#).ok(), replies[0]);
    keyed.call("echo", r#"{"count": 3}"#).refusal(422, "idempotency_key_reused");
    assert_eq!(session.journal().len(), 2);

    session.via(&replicas[0]).post("/reset", "").ok();
    assert_eq!(keyed.call("echo", r#"{"count": 3}"#).ok(), json!({ "seq": 1, "result": { "count": 3 } }));
}

fn faults_strike_where_they_are_aimed(store: Store) {
    let (_service, mock) = serve(store, &echo());
    let error = json!({ "code": "down", "message": "try later" });
    let faults = json!([{ "tool": "echo", "call": 2, "error": error }, { "tool": "echo", "call": 3, "error": error, "after_effect": true }]);
    let session = mock.open(json!({ "faults": faults }));
    let stored_after = |count: u64| {
        (
            session.call("echo", json!({ "count": count })).ok().get("error").cloned(),
            session.records()["note"]["last"]["count"].take(),
        )
    };
    session.call("schema_echo", json!({ "size": "s" })).result();
    assert_eq!(
        [1, 2, 3, 4].map(stored_after),
        [(None, json!(1)), (Some(error.clone()), json!(1)), (Some(error.clone()), json!(3)), (None, json!(4))]
    );
    assert_eq!(session.journal()[2]["fault"], true);

    let strikes = |seed: u64, extra_reads: bool| {
        let session =
            mock.open(json!({ "seed": seed, "faults": [{ "tool": "echo", "probability": 0.5, "error": error }] }));
        let call = |_| {
            (extra_reads.then(|| session.call("schema_echo", "")), session.call("echo", "").ok().get("error").is_some())
                .1
        };
        (0..40).map(call).collect::<Vec<bool>>()
    };
    assert_eq!(strikes(1, false), strikes(1, true));
    assert_ne!(strikes(1, false), strikes(2, false));
    assert!((8..32).contains(&strikes(1, false).iter().filter(|struck| **struck).count()));
}

#[test]
fn a_delayed_call_holds_up_no_other() {
    let (mut service, mock) = serve(Store::Embedded, &echo());
    let session = mock.open(json!({ "faults": [{ "tool": "echo", "call": 1, "delay_ms": 100_000 }] }));
    std::thread::scope(|scope| {
        let delayed = scope.spawn(|| session.try_send(reqwest::Method::POST, "/tools/echo", String::new()));
        crate::support::eventually(|| session.journal().len() == 1);
        assert_eq!(session.call("echo", "").ok()["seq"], 2);
        assert!(!delayed.is_finished());
        service.kill();
    });
}

fn real_calls_are_journalled_and_observed_ones_captured(store: Store) {
    let config = "
tools:
  web_search: { mode: real }
  rag_search: { mode: observe }
  lookup_users: { mode: observe }
  whoami: { mode: observe, capture: user }
  update_user: { descriptor: { args: { user_id: str, plan: str } } }
world_state:
  entity_types:
    user: { fields: { id: { type: str, required: true }, plan: { type: str, required: true } } }";
    let (_service, mock) = serve(store, &Project::new(config));
    let session = mock.session();
    let observe = |session: &Api, tool: &str, result: Value| {
        session.post(&format!("/observe/{tool}"), json!({ "args": { "q": "x" }, "result": result }))
    };
    let (a, b) = (json!({ "id": "a", "plan": "free" }), json!({ "id": "b", "plan": "free" }));

    assert_eq!(observe(&session, "web_search", a.clone()).ok()["seq"], 1);
    assert_eq!(session.changes(), json!({}));
    observe(&session, "lookup_users", json!({ "page": [a, b] })).ok();
    session.call("update_user", json!({ "user_id": "a", "plan": "pro" })).result();
    observe(&session, "whoami", a).ok();
    assert_eq!(
        session.changes(),
        json!({ "user": { "a": { "id": "a", "plan": "pro" }, "b": b } }),
        "the mock's write stands"
    );
    assert_eq!(
        observe(&session, "whoami", json!({ "id": "c" })).ok()["warnings"],
        json!(["user `c` was not captured: `plan` is required"])
    );

    let passages = json!([{ "id": "doc-1", "text": "refunds take a week" }]);
    observe(&session, "rag_search", passages.clone()).ok();
    let observations: Vec<Value> = session.records()["observation"].as_object().unwrap().values().cloned().collect();
    assert_eq!(observations, [json!({ "tool": "rag_search", "args": { "q": "x" }, "result": passages })]);

    session.call("web_search", "").refusal(409, "wrong_mode");
    observe(&session, "update_user", json!(1)).refusal(409, "wrong_mode");
    observe(&session.as_agent(), "whoami", b).refusal(403, "forbidden");
    assert_eq!(
        session.journal().iter().map(|entry| entry["mode"].as_str().unwrap_or("mock")).collect::<Vec<_>>(),
        ["real", "observe", "mock", "observe", "observe", "observe"]
    );
}
