//! Where sessions start, and what can be done with them.

use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{Api, Project, Service, Store, eventually, serve};

on_both_stores!(
    a_change_in_one_of_a_hundred_sessions_stays_there,
    a_session_starts_from_its_scenario_and_the_request_comes_over_it,
    the_journal_is_paged_and_the_past_can_be_read,
    a_fork_is_independent_and_outlives_its_parent,
    the_clock_stands_still_until_it_is_moved,
    an_idle_session_expires_and_a_busy_one_does_not,
    abandoned_sessions_stop_counting_once_they_expire,
    a_deploy_keeps_the_url_and_leaves_open_sessions_on_their_revision,
    the_stable_url_makes_sessions_on_first_use,
);

fn refund(session: &Api, invoice: &str) -> crate::support::Reply {
    session.call("refund_invoice", json!({ "invoice_id": invoice }))
}

fn balance(session: &Api) -> Value {
    session.call("get_user_profile", json!({ "user_id": "u_1" })).result()["balance"].take()
}

fn a_change_in_one_of_a_hundred_sessions_stays_there(store: Store) {
    let handlers = r#"
def move(world):
    user = world.get("user", "u")
    user["address"]["lines"][0] = "new"
    world.put("user", "u", user)

def doodle(world):
    world.get("user", "u")["address"]["lines"].clear()
    world.find("user")[0]["address"].clear()

def look(world):
    return [world.get("user", "u"), world.all("user")["u"]]
"#;
    let project = Project::of_handlers(
        " { entity_types: { user: { records: { u: { address: { lines: [old] } } } } } }",
        handlers,
    );
    let (_service, mock) = serve(store, &project);
    let mut sessions: Vec<Api> = (0..100).map(|_| mock.session()).collect();
    let changed = sessions.remove(37);
    changed.call("move", "").result();
    sessions[0].call("doodle", "").result();
    sessions.push(mock.session());

    let user = |line| json!({ "address": { "lines": [line] } });
    assert_eq!(changed.call("look", "").result(), json!([user("new"), user("new")]));
    for session in sessions {
        assert_eq!(session.call("look", "").result(), json!([user("old"), user("old")]));
    }
}

fn a_session_starts_from_its_scenario_and_the_request_comes_over_it(store: Store) {
    let (_service, mock) = serve(store, &Project::billing());
    let state = json!({ "invoice": { "inv_8": { "amount": 10 }, "inv_5": null }, "user": { "u_3": { "email": "x", "plan": "pro" } } });
    let session = mock.open(json!({ "scenario": "refund-times-out", "state": state, "now": "2027-03-04" }));

    let records = session.records();
    assert_eq!(
        records["invoice"]["inv_8"],
        json!({ "invoice_id": "inv_8", "user_id": "u_2", "amount": 10, "status": "paid", "issued_on": "2027-03-01" })
    );
    assert_eq!(records["invoice"].get("inv_5"), None);
    assert_eq!(records["user"]["u_3"], json!({ "id": "u_3", "email": "x", "plan": "pro", "balance": 0 }));
    assert_eq!(session.changes(), json!({}));
    assert_eq!(session.get("").ok()["context"], json!({ "user_id": "u_2" }));

    refund(&session, "inv_8").tool_error("timeout");
    session.post("/reset", "").ok();
    assert_eq!((session.records(), session.journal()), (records, vec![]));
    refund(&session, "inv_8").tool_error("timeout");
}

#[test]
fn a_bad_start_is_refused_with_its_cause() {
    let (_service, mock) = serve(Store::Embedded, &Project::billing());
    for (request, cause) in [
        (json!({ "senario": "x" }), "unknown key `senario`; did you mean `scenario`?"),
        (json!({ "state": { "invoices": { "a": {} } } }), "did you mean `invoice`?"),
        (
            json!({ "state": { "invoice": { "inv_7": { "status": "gone" } } } }),
            "`state.invoice.inv_7.status` must be `open`, `paid` or `refunded`",
        ),
        (
            json!({ "state": { "invoice": { "inv_70": { "status": "paid" } } } }),
            "`state.invoice.inv_70.user_id` is required",
        ),
        (json!({ "context": { "user_id": 7 } }), "`context.user_id` must be a string"),
        (json!({ "faults": [{ "tool": "refund", "delay_ms": 1 }] }), "did you mean `refund_invoice`?"),
        (json!({ "faults": [{ "tool": "refund_invoice", "probability": 2, "delay_ms": 1 }] }), "must be from 0 to 1"),
        (json!({ "now": "soon" }), "`now` must be an ISO 8601 time"),
        (json!({ "ttl_seconds": 0 }), "`ttl_seconds` must be from 1 to 86400"),
        (json!({ "id": "a/b" }), "cannot be a session's id"),
        (json!(7), "the body must be a mapping"),
    ] {
        let message = mock.post("/sessions", request).refusal(400, "invalid_request");
        assert!(message.contains(cause), "{message}");
    }
    assert_eq!(
        mock.post("/sessions", json!({ "scenario": "billed" })).body["error"]["hint"],
        "did you mean `billed-twice`?"
    );
    mock.post("/sessions", json!({ "revision": "0000" })).refusal(404, "not_found");
    mock.open(json!({ "id": "taken" }));
    mock.post("/sessions", json!({ "id": "taken" })).refusal(409, "session_exists");
}

fn the_journal_is_paged_and_the_past_can_be_read(store: Store) {
    let (_service, mock) = serve(store, &Project::billing());
    let session = mock.session();
    for plan in ["free", "enterprise", "pro"] {
        session.call("switch_plan", json!({ "user_id": "u_1", "to": plan })).result();
    }
    let page = session.get("/journal?limit=2").ok();
    assert_eq!((page["entries"].as_array().unwrap().len(), &page["next"]), (2, &json!(2)));
    let page = session.get("/journal?after=2").ok();
    assert_eq!(
        (&page["entries"][0]["seq"], &page["entries"][0]["args"]["to"], &page["next"]),
        (&json!(3), &json!("pro"), &Value::Null)
    );

    assert_eq!(session.get("/state?at=1&type=user").ok()["records"]["user"]["u_1"]["plan"], "free");
    assert_eq!(session.get("/changes?at=2").ok()["changes"]["user"]["u_1"]["plan"], "enterprise");
    assert_eq!(
        session.get("/changes").ok(),
        json!({ "seq": 3, "changes": {} }),
        "a record that was put back is unchanged"
    );
    session.get("/state?at=4").refusal(400, "invalid_request");
}

fn a_fork_is_independent_and_outlives_its_parent(store: Store) {
    let (_service, mock) = serve(store, &Project::billing());
    let parent = mock.session();
    refund(&parent, "inv_6").result();
    parent.post("/clock", json!({ "advance": "1d" })).ok();
    refund(&parent, "inv_7").result();
    parent.post("/clock", json!({ "advance": "1d" })).ok();

    let forks = [json!({ "at": 0 }), json!({ "at": 1 }), json!({})].map(|point| parent.fork(point));
    parent.post("/fork", json!({ "at": 3 })).refusal(400, "invalid_request");
    parent.delete().ok();
    parent.get("/state").refusal(404, "not_found");
    parent.delete().refusal(404, "not_found");

    assert_eq!(
        forks.each_ref().map(|fork| fork.get("").ok()["now"].take()),
        ["2027-01-15T09:00:00Z", "2027-01-15T09:00:00Z", "2027-01-17T09:00:00Z"]
    );
    assert_eq!(refund(&forks[1].as_agent(), "inv_7").ok()["seq"], 2);
    assert_eq!(forks.each_ref().map(balance), [0, 2400, 2400]);
}

fn the_clock_stands_still_until_it_is_moved(store: Store) {
    let (service, mock) = serve(store, &Project::billing());
    let session = mock.session();
    let stamp = |session: &Api| {
        session.call("create_ticket", json!({ "user_id": "u_1", "subject": "x" })).result()["created_at"].take()
    };
    assert_eq!([stamp(&session), stamp(&session)], ["2027-01-15T09:00:00Z"; 2]);
    let other = service.replica();
    assert_eq!(session.via(&other).post("/clock", json!({ "advance_seconds": 90 })).ok()["seq"], 2);
    assert_eq!(stamp(&session), "2027-01-15T09:01:30Z");

    session.post("/clock", json!({ "now": "2027-06-01T00:00:00+02:00" })).ok();
    assert_eq!(refund(&session, "inv_7").tool_error("tool_error"), "invoice is too old to refund");
    assert_eq!(session.records()["invoice"]["inv_8"]["issued_on"], "2027-01-12", "relative dates count from the start");
    session.post("/clock", json!({ "now": "2027-01-01" })).refusal(400, "invalid_request");
    session.post("/clock", json!({ "advance_seconds": u64::MAX })).refusal(400, "invalid_request");
    assert_eq!(session.post("/reset", "").ok()["now"], "2027-01-15T09:00:00Z");
}

fn an_idle_session_expires_and_a_busy_one_does_not(store: Store) {
    let (_service, mock) = serve(store, &Project::billing());
    let [idle, busy] =
        [json!({ "id": "idle", "ttl_seconds": 3 }), json!({ "ttl_seconds": 3 })].map(|request| mock.open(request));
    refund(&idle, "inv_7").result();
    for _ in 0..16 {
        std::thread::sleep(Duration::from_millis(200));
        balance(&busy);
    }
    refund(&idle, "inv_6").refusal(404, "not_found");
    assert_eq!(balance(&mock.open(json!({ "id": "idle" }))), 0);
}

fn abandoned_sessions_stop_counting_once_they_expire(store: Store) {
    let service = Service::start_with([store.variables(), vec![("MOCKYARD_MAX_SESSIONS", "2".into())]].concat());
    let mock = service.deploy(&Project::billing());
    let [first, _] = [0, 1].map(|_| mock.open(json!({ "ttl_seconds": 2 })));
    mock.post("/sessions", "").refusal(429, "too_many_sessions");
    first.post("/fork", "").refusal(429, "too_many_sessions");

    eventually(|| mock.post("/sessions", "").status == 201);
    eventually(|| mock.post("/sessions", json!({ "id": "kept" })).status == 201);
    mock.post("/sessions", "").refusal(429, "too_many_sessions");
    mock.at("/sessions/kept").delete().ok();
    mock.session();
}

fn a_deploy_keeps_the_url_and_leaves_open_sessions_on_their_revision(store: Store) {
    let project = Project::billing();
    let (mut service, mock) = serve(store, &project);
    let (old, old_revision) = (mock.session(), mock.get("/").ok()["revision"].take());
    let other = service.replica();
    refund(&mock.via(&other), "inv_7").result();

    project.edit("mocks.star", "invoice not found", "no such invoice");
    assert_eq!(service.deploy(&project).url, mock.url);
    assert_ne!(mock.get("/").ok()["revision"], old_revision);
    assert_eq!(balance(&mock.via(&other)), 0, "the default session starts afresh, on every replica");

    service.restart();
    let (mock, old) = (mock.via(&service), old.via(&service));
    assert_eq!(refund(&mock.session(), "x").tool_error("not_found"), "no such invoice");
    assert_eq!(refund(&old, "x").tool_error("not_found"), "invoice not found");
    assert_eq!(
        refund(&mock.open(json!({ "revision": old_revision })), "x").tool_error("not_found"),
        "invoice not found"
    );
    assert_eq!(old.as_agent().get("/tools").ok()["revision"], old_revision);
}

fn the_stable_url_makes_sessions_on_first_use(store: Store) {
    let (_service, mock) = serve(store, &Project::billing());
    let named = mock.with("mockyard-session", "job-7");
    crate::support::at_once(4, |_| refund(&named, "inv_7").ok());
    assert_eq!([balance(&named), balance(&mock)], [1200, 0]);
    assert_eq!(mock.at("/sessions/job-7").journal().len(), 5);
    assert_eq!(mock.at("/sessions/~default").journal().len(), 1);

    refund(&mock.at("/sessions/never-opened"), "inv_7").refusal(404, "not_found");
    refund(&mock.with("mockyard-session", "gone").with("mockyard-seq", 3), "inv_7").refusal(409, "session_lost");
    refund(&mock.with("mockyard-session", "two words"), "inv_7").refusal(400, "invalid_request");
}
