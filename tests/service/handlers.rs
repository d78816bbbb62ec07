//! `mocks.star`: what `world` does, and what a handler's author is told.

use serde_json::{Value, json};

use crate::support::{Project, Store, serve};

const WORLD: &str = "
  now: 2027-01-15T09:00:00Z
  user_surfaces: [email]
  entity_types:
    user:
      fields: { id: { type: int, required: true }, plan: { type: str, required: true, enum: [free, pro] } }
      records: [{ id: 7, plan: free }, { id: 3, plan: pro, extra: 25 }]
    seat:
      key: [flight, row]
      records: [{ flight: 'A|1', row: 4, taken: false }]
";

/// Each expression as the body of a tool of its own.
fn evaluate<const N: usize>(expressions: [&str; N]) -> [crate::support::Reply; N] {
    let source: String = expressions
        .iter()
        .enumerate()
        .map(|(index, body)| format!("def t{index}(world):\n    return {body}\n"))
        .collect();
    let (_service, mock) = serve(Store::Embedded, &Project::of_handlers(WORLD, &source));
    std::array::from_fn(|index| mock.open(json!({ "context": { "who": "me" } })).call(&format!("t{index}"), ""))
}

#[test]
fn the_world_reads_and_writes_as_documented() {
    let cases = [
        (
            r#"[world.get("user", "7"), world.get("user", 7.0)["id"], world.get("user", 8), world.get("user", None)]"#,
            json!([{ "id": 7, "plan": "free" }, 7, null, null]),
        ),
        (r#"world.all("user").keys()"#, json!(["7", "3"])),
        (
            r#"[[user["id"] for user in world.find("user", **equal)] for equal in [{"id": "3"}, {"extra": 25.0}, {"extra": None}, {"extra": "25"}]]"#,
            json!([[3], [3], [7], []]),
        ),
        (
            r#"[world.put("user", 9, {"plan": "pro"}), world.find("user", plan = "pro")[-1]]"#,
            json!([null, { "id": 9, "plan": "pro" }]),
        ),
        (
            r#"[world.delete("user", 7), world.delete("user", 7), world.put("user", 7, {"plan": "pro"}), world.all("user").keys()]"#,
            json!([true, false, null, ["3", "7"]]),
        ),
        (r#"[world.get("seat", ["A|1", 4])["taken"], world.all("seat").keys()]"#, json!([false, ["A%7C1|4"]])),
        (
            r#"[world.new_id("user"), world.new_id("user"), world.now(), world.context]"#,
            json!([8, 9, "2027-01-15T09:00:00Z", { "who": "me" }]),
        ),
        (
            r#"[add_time("2027-01-31", months = 1), add_time(world.now(), hours = -10), days_between("2027-01-01", world.now())]"#,
            json!(["2027-02-28", "2027-01-14T23:00:00Z", 14]),
        ),
        (
            r#"[str(1234567.89), f"{1234567.89}", "%.2f" % 2.675, "{:,.1f}".format(1234.55), round(2.5), 7 % 3]"#,
            json!(["1234567.89", "1234567.89", "2.67", "1,234.5", 2, 1]),
        ),
    ];
    for (reply, (expression, expected)) in
        evaluate(cases.each_ref().map(|(expression, _)| *expression)).into_iter().zip(cases)
    {
        assert_eq!(reply.result(), expected, "{expression}");
    }
}

#[test]
fn a_bug_names_its_line_and_what_to_do() {
    let cases = [
        (r#"world.get("usr", 1)"#, "did you mean `user`?"),
        (r#"world.put("user", 1, {"plan": "gold"})"#, "cannot put user `1`: `plan` must be `free` or `pro`"),
        (r#"world.put("user", 1, {"id": 2, "plan": "pro"})"#, "`id` is `2`, but the record is filed under the id `1`"),
        (r#"world.all("user")["7"].pop("plan")"#, "change a copy from `world.get`"),
        (
            r#"[world.put("user", 7, {"plan": "pro"}), world.all("user")["7"].pop("plan")]"#,
            "change a copy from `world.get`",
        ),
        (r#"world.get("user", 8)["plan"]"#, "`world.get` gives `None`"),
        (r#"world.notify("emial", {})"#, "did you mean `email`?"),
        (r#"sum([1, "2"])"#, "Operation `+` not supported"),
    ];
    for (index, (reply, (expression, cause))) in
        evaluate(cases.map(|(expression, _)| expression)).into_iter().zip(cases).enumerate()
    {
        let error = reply.body["error"].clone();
        assert!(format!("{} {}", error["message"], error["hint"]).contains(cause), "{expression}: {error}");
        assert_eq!(error["line"], 2 * index + 2);
        assert!(reply.refusal(500, "handler_failed").contains(&format!("mocks.star:{}", 2 * index + 2)));
    }
}

#[test]
fn a_result_that_json_cannot_hold_is_refused() {
    for reply in evaluate([r#"float("nan")"#, "1 << 64", "world", "{(1, 2): 3}"]) {
        assert!(reply.refusal(500, "handler_failed").contains("its result"));
    }
}

#[test]
fn a_bug_takes_no_seq_and_marks_the_session_until_a_reset() {
    let source = "def broken(world):\n    return {}['x']\ndef fine(world):\n    world.notify('email', {'to': 'a'})";
    let (service, mock) = serve(Store::Embedded, &Project::of_handlers(WORLD, source));
    let session = mock.session();
    session.call("broken", "").refusal(500, "handler_failed");
    assert_eq!(session.call("fine", "").ok(), json!({ "seq": 1, "result": null }));
    assert_eq!(session.journal()[0]["notifications"], json!([{ "surface": "email", "payload": { "to": "a" } }]));
    let failure = session.via(&service.replica()).get("").ok()["handler_failure"].take();
    assert_eq!((&failure["tool"], &failure["after_seq"]), (&json!("broken"), &json!(0)));
    assert_eq!(session.post("/reset", "").ok()["handler_failure"], Value::Null);
}

#[test]
fn draws_depend_on_the_seed_and_on_earlier_draws_only() {
    let source = "def draw(world):\n    return [world.random(), world.new_id('user')]\ndef read(world):\n    return world.get('user', 7)";
    let (mut service, mock) = serve(Store::Embedded, &Project::of_handlers(WORLD, source));
    let [plain, disturbed, other] = [5, 5, 6].map(|seed| mock.open(json!({ "seed": seed })));
    let draws = [0, 1].map(|_| plain.call("draw", "").result());
    assert!(draws[0][0] != draws[1][0] && draws[0][1] != draws[1][1]);
    let different = other.call("draw", "").result();
    assert!(draws[0][0] != different[0] && draws[0][1] != different[1]);

    assert_eq!(disturbed.call("draw", "").result(), draws[0]);
    disturbed.call("read", "").result();
    service.restart();
    assert_eq!(disturbed.via(&service).call("draw", "").result(), draws[1]);
    assert_eq!(plain.via(&service).fork(json!({ "at": 1 })).call("draw", "").result(), draws[1]);
}

#[test]
fn python_that_starlark_lacks_gets_a_hint() {
    for (line, hint) in [
        ("return x is None", "write `== None`"),
        ("return x is not None", "write `!= None`"),
        ("try:\n        pass", "no `try`"),
        ("while x:\n        pass", "no `while`"),
        ("import re", "there is no `import`"),
        ("raise ValueError(x)", "no `raise`"),
        ("return sum(n for n in x)", "no generator expressions"),
        ("return f\"{x:.2f}\"", "format(x, \".2f\")"),
        ("return x ** 2", "pow(x, y)"),
        ("return sortd(x)", "did you mean `sorted`"),
    ] {
        let errors = Project::of_handlers("", &format!("def t(world, x):\n    {line}\n")).errors();
        assert!(errors.contains(hint) && errors.contains("mocks.star:2:"), "{errors}");
    }
}

#[test]
fn a_function_must_fit_its_tool() {
    let with = |source: &str| {
        Project::new("tools: { get_it: { descriptor: { args: { key: str } } } }").with("mocks.star", source)
    };
    assert!(with("def get_it(key):\n    pass").errors().contains("must take the world first"));
    assert!(with("def get_it(world):\n    pass").errors().contains("no parameter for the tool's argument `key`"));
    assert!(with("def get_it(world, kye):\n    pass").errors().contains("did you mean `key`?"));
    assert_eq!(with("def get_ti(world, key):\n    pass").check()["diagnostics"][0]["help"], "did you mean `get_it`?");
}

#[test]
fn a_handler_that_changes_a_record_has_a_copy_however_it_began() {
    let source = r#"
def look(world, change):
    first, again = world.get("user", 3), world.find("user", plan = "pro")[0]
    world.notify("email", {"draw": world.random(), "id": world.new_id("user")})
    if change:
        first["plan"] = "free"
        again.clear()
    return first
"#;
    let (_service, mock) = serve(Store::Embedded, &Project::of_handlers(WORLD, source));
    let sent = |session: &crate::support::Api| session.journal().pop().unwrap()["notifications"].take();
    let [reader, changer, later] = [(); 3].map(|()| mock.open(json!({ "seed": 1 })));
    let user = |plan: &str| json!({ "id": 3, "plan": plan, "extra": 25 });
    assert_eq!(reader.call("look", json!({ "change": false })).result(), user("pro"));
    assert_eq!(changer.call("look", json!({ "change": true })).result(), user("free"));
    assert_eq!(later.call("look", json!({ "change": false })).result(), user("pro"));
    assert_eq!(sent(&reader).as_array().unwrap().len(), 1);
    assert_eq!([sent(&changer), sent(&later)], [sent(&reader), sent(&reader)], "the first try leaves nothing");
}

#[test]
fn a_default_record_as_a_result_is_whole_wherever_the_call_is_read() {
    let source = "def look(world, result_is):\n    return world.get('user', 7)\n\
        def change(world):\n    world.put('user', 7, {'plan': 'pro'})\n";
    let (service, mock) = serve(Store::RedisAlone, &Project::of_handlers(WORLD, source));
    let (session, record) = (mock.session(), json!({ "id": 7, "plan": "free" }));
    let args = json!({ "result_is": ["user", "3"] });
    let look = |session: &crate::support::Api| session.with("idempotency-key", "k").call("look", &args).result();
    assert_eq!(look(&session), record);
    session.call("change", "").result();
    let replica = service.replica();
    for session in [session.via(&replica), session.fork(json!({})), session] {
        let entry = session.journal().remove(0);
        assert_eq!((look(&session), &entry["result"], entry.get("result_is")), (record.clone(), &record, None));
    }
}

#[test]
fn every_way_of_changing_a_record_works_on_a_handler_s_first_call() {
    let changes = [
        ("r['l'].append(0)", json!([2, 1, 0])),
        ("x = r['l']; x += [0]", json!([2, 1, 0])),
        ("r['l'].extend([0])", json!([2, 1, 0])),
        ("r['l'].insert(0, 0)", json!([0, 2, 1])),
        ("r['l'].sort()", json!([1, 2])),
        ("r['l'].reverse()", json!([1, 2])),
        ("r['l'].remove(2)", json!([1])),
        ("r['l'].pop()", json!([2])),
        ("r['l'].clear()", json!([])),
        ("r['l'][0] = 0", json!([0, 1])),
        ("r['l'] = 0", json!(0)),
        ("r |= {'l': 0}", json!(0)),
        ("r.update(l = 0)", json!(0)),
        ("r.pop('l')", Value::Null),
        ("r.clear()", Value::Null),
        ("r.popitem()", json!([2, 1])),
        ("r.setdefault('new', 0)", json!([2, 1])),
    ];
    let handler = |(index, (change, _)): (usize, &(&str, Value))| {
        format!("def t{index}(world):\n    r = world.get('t', 'x')\n    {change}\n    return r.get('l')\n")
    };
    let source: String = changes.iter().enumerate().map(handler).collect();
    let world = " { entity_types: { t: { records: [{ id: x, l: [2, 1] }] } } }";
    let (_service, mock) = serve(Store::Embedded, &Project::of_handlers(world, &source));
    let session = mock.session();
    for (index, (change, expected)) in changes.iter().enumerate() {
        assert_eq!(&session.call(&format!("t{index}"), "").result(), expected, "{change}");
    }
}
