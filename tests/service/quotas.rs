//! What a workspace may use.

use reqwest::Method;
use serde_json::json;

use crate::support::{Api, Browser, Project, Service, Store, TOKEN, eventually, recording, serve, shop};

on_both_stores!(bytes_are_refused_past_their_quota_and_freed, unreachable_sessions_hold_no_place);

fn bytes_are_refused_past_their_quota_and_freed(store: Store) {
    let (service, project) = (Service::start(store), shop("- { id: s, expect: { actions: [] } }"));
    service.operate(&["quota", "default", "--journal-bytes", "20KiB", "--stored-bytes", "30KiB"]);
    let (mock, api) = (service.deploy(&project), service.as_holder(TOKEN));
    let (session, large) = (mock.session(), "x".repeat(6_000));
    let call = |session: &Api| session.call("get_order", json!({ "order_id": large[..3_000] }));
    let answered = (0..10).take_while(|_| call(&session).status == 200).count();
    assert!((3..7).contains(&answered) && session.journal().len() == answered, "{answered}");
    call(&session).refusal(429, "quota_exceeded");
    session.post("/fork", "").refusal(429, "quota_exceeded");
    mock.post("/sessions", json!({ "state": { "order": { "a": { "item": large } } } })).refusal(429, "quota_exceeded");
    session.delete().ok();
    eventually(|| mock.call("get_order", json!({ "order_id": large[..3_000] })).status == 200);

    project.record([recording("s", &format!("< {}", large.repeat(3)))]);
    let run = service.run(&project, &["replay", "recorded.jsonl", "--json"]).json(0)["run_id"].take();
    let (text, before) = (large.repeat(3), api.get("/workspace/usage").ok()["stored_bytes"].as_u64().unwrap());
    let upload = || api.put(&format!("/chunks/{}", mockyard_spec::files::chunk_hash(text.as_bytes())), &text);
    assert!((18_000..30_720).contains(&before), "{before}");
    upload().refusal(429, "quota_exceeded");
    api.at(&format!("/runs/{}", run.as_str().unwrap())).delete().ok();
    eventually(|| upload().status == 204);
}

fn unreachable_sessions_hold_no_place(store: Store) {
    let project = Project::billing();
    let (service, mock) = serve(store, &project);
    let live = || service.as_holder(TOKEN).get("/workspace/usage").ok()["sessions"].take();
    mock.session();
    for _ in 0..3 {
        mock.call("list_invoices", "").ok();
        service.deploy(&project);
    }
    assert_eq!(live(), 2);
    service.as_holder(TOKEN).at(&format!("/environments/{}", mock.last_part())).delete().ok();
    assert_eq!(live(), 0);
}

#[test]
fn a_flood_is_refused_and_holds_up_no_other_workspace() {
    let service = Service::start(Store::Embedded);
    let token = service.stranger();
    let quotas = service.operate(&["list"])["workspaces"].take();
    let limits = |index: usize| ["sessions", "requests_per_second"].map(|name| quotas[index]["quotas"][name].as_u64());
    assert_eq!([limits(0), limits(1)], [[None, None], [Some(10_000), Some(5_000)]]);

    service.operate(&["quota", "other", "--requests-per-second", "2"]);
    let flood = Browser { headers: vec![("authorization", format!("Bearer {token}"))], url: service.url.clone() };
    let refused = (0..200)
        .map(|_| flood.send(Method::GET, "/api/v1/workspace", String::new()))
        .find(|answer| answer.status != 200)
        .unwrap();
    assert_eq!((refused.status, refused.header("retry-after")), (429, "1"));
    service.as_holder(TOKEN).get("/workspace").ok();
    eventually(|| service.as_holder(&token).get("/workspace").status == 200);
}
