//! Accounts, roles and tokens, over their lives.

use serde_json::json;

use crate::support::{Browser, PASSWORD, Project, Service, Store, TOKEN, at_once, eventually, serve};

on_both_stores!(
    revoking_reaches_every_replica_and_session,
    a_token_for_one_environment_reaches_no_other,
    an_invitation_admits_one_person,
    passwords_are_throttled_and_recovered,
    the_timeline_shows_what_each_call_changed,
);

fn revoking_reaches_every_replica_and_session(store: Store) {
    let project = Project::billing();
    let ((service, mock), run) = (serve(store, &project), |service: &Service, words: &[&str]| {
        service.run(&project, &[words, &["--json"]].concat()).json(0)
    });
    let (replica, member) = (service.replica(), Browser::invited(&service, TOKEN, "Member@Example.com", "editor"));
    let ci = run(&service, &["token", "create", "ci", "--role", "owner"])["token"].as_str().unwrap().to_owned();
    let link = service.as_holder(&ci).post("/invitations", json!({ "role": "owner" })).text("url");
    let [of_ci, of_member] =
        [&ci, &member.new_token("editor")].map(|token| mock.with_token(token).session().via(&replica));
    let status = |session: &crate::support::Api| {
        [session.clone(), session.as_agent()].map(|caller| caller.call("list_invoices", "").status)
    };
    assert_eq!([status(&of_ci), status(&of_member)], [[200; 2]; 2]);
    assert!(run(&service, &["token", "list"])["tokens"][0]["last_used_at"].is_string());

    run(&service, &["token", "revoke", "ci"]);
    run(&service, &["member", "role", "member@example.com", "viewer"]);
    eventually(|| [status(&of_ci), status(&of_member)] == [[401; 2], [403; 2]]);
    assert_eq!(member.get(&link).status, 404);
    assert_eq!(member.post(&format!("{}/tokens", member.home()), &[("name", "n"), ("role", "runner")]).status, 403);
    run(&service, &["member", "remove", "member@example.com"]);
    eventually(|| status(&of_member) == [401; 2]);
    assert_eq!(member.home(), "/account");

    let brief = service
        .as_holder(TOKEN)
        .post("/tokens", json!({ "name": "n", "role": "viewer", "expires_in": "2s" }))
        .text("token");
    eventually(|| service.as_holder(&brief).get("/workspace").status == 401);
    let trail = service.as_holder(TOKEN).get("/workspace/audit?limit=4").ok();
    let trail: Vec<_> =
        trail["items"].as_array().unwrap().iter().map(|entry| entry["action"].as_str().unwrap()).collect();
    assert_eq!(trail, ["token.create", "member.remove", "member.role", "token.revoke"]);
}

fn a_token_for_one_environment_reaches_no_other(store: Store) {
    let (own, other) = (Project::full(), Project::full().with("simulation_prd.md", "private"));
    let (service, mock) = serve(store, &own);
    let (elsewhere, owner) = (service.deploy(&other), service.as_holder(TOKEN));
    let token =
        owner.post("/tokens", json!({ "name": "n", "role": "owner", "env_id": mock.last_part() })).text("token");
    let (confined, session) = (service.as_holder(&token), elsewhere.session());
    session.call("list_invoices", "").ok();

    own.write("scenarios.yaml", "- { id: s, context: { user_id: u_1 }, expect: { actions: [] } }");
    own.record([crate::support::recording("s", "> Hi")]);
    service.run_as(&token, &own, &["replay", "recorded.jsonl", "--json"]).json(0);
    service.run_as(&token, &Project::empty(), &["env", "pull", mock.last_part(), "--json"]).json(0);
    assert_eq!(
        ["/environments", "/corpora"].map(|list| confined.get(list).ok()["items"].as_array().unwrap().len()),
        [1, 1]
    );
    let corpus =
        owner.get(&format!("/environments/{}", elsewhere.last_part())).ok()["deployment"]["sets"]["corpus"]["set_id"]
            .take();
    let chunk = format!("/chunks/{}", mockyard_spec::files::chunk_hash(b"private"));
    for path in
        [format!("/environments/{}", elsewhere.last_part()), format!("/corpora/{}", corpus.as_str().unwrap()), chunk]
    {
        confined.get(&path).refusal(404, "not_found");
    }
    session.with_token(&token).call("list_invoices", "").refusal(404, "not_found");
    session.with_token(&token).delete().refusal(404, "not_found");
    confined.post("/tokens", json!({ "name": "n", "role": "owner" })).refusal(403, "forbidden");
    confined.post("/environments", "").refusal(403, "forbidden");
}

fn an_invitation_admits_one_person(store: Store) {
    let service = Service::start(store);
    let (api, nobody) = (service.as_holder(TOKEN), Browser::new(&service));
    let join =
        |link: &str, email: &str, password: &str| nobody.post(link, &[("email", email), ("password", password)]).status;
    let link = api.post("/invitations", json!({ "role": "owner" })).text("url");
    assert_eq!([nobody.get(&link).status, join(&link, "a@example.com", "short")], [200, 400]);
    let statuses = at_once(4, |index| join(&link, &format!("{index}@example.com"), PASSWORD));
    assert_eq!(statuses.iter().filter(|status| **status == 303).count(), 1, "{statuses:?}");
    let owner = api.get("/members").ok()["items"][0].take();
    api.at(&format!("/members/{}", owner["member_id"].as_str().unwrap())).delete().refusal(409, "last_owner");

    let link = api.post("/invitations", json!({ "role": "viewer", "email": "meant@example.com" })).text("url");
    assert_eq!([join(&link, "other@example.com", PASSWORD), join(&link, "meant@example.com", PASSWORD)], [403, 303]);
    let link = service.as_holder(&service.stranger()).post("/invitations", json!({ "role": "viewer" })).text("url");
    assert_eq!(
        join(&link, "meant@example.com", "another long password"),
        409,
        "an invitation sets no existing account's password"
    );
    let sign_up = [("email", "new@example.com"), ("password", PASSWORD), ("workspace", "mine")];
    assert_eq!(nobody.post("/sign-up", &sign_up).status, 403);
    let open = Service::start_with([store.variables(), vec![("MOCKYARD_OPEN_SIGN_UP", "1".into())]].concat());
    assert_eq!(Browser::new(&open).post("/sign-up", &sign_up).status, 303);
}

fn passwords_are_throttled_and_recovered(store: Store) {
    let (service, email) = (Service::start(store), "owner@example.com");
    let (owner, replica) = (Browser::invited(&service, TOKEN, email, "editor"), service.replica());
    let token = owner.new_token("viewer");
    let sign_in = |service: &Service, password: &str, next: &str| {
        Browser::new(service).post("/sign-in", &[("email", email), ("password", password), ("next", next)])
    };
    assert_eq!(
        ["/account", "//elsewhere.example", "/\\elsewhere.example"]
            .map(|next| sign_in(&service, PASSWORD, next).header("location").to_owned()),
        ["/account", "/", "/"]
    );
    let tries =
        at_once(14, |index| sign_in(if index % 2 == 0 { &service } else { &replica }, "a wrong password", "").status);
    assert!(tries.iter().filter(|status| **status == 401).count() <= 10 && tries.contains(&429), "{tries:?}");
    let refused = sign_in(&service, PASSWORD, "");
    assert_eq!((refused.status, refused.header("retry-after")), (429, "600"));

    let link = service.operate(&["recover", "default", email])["url"].take();
    Browser::new(&service).signed_in(link.as_str().unwrap(), email, "the new password");
    assert_eq!([PASSWORD, "the new password"].map(|password| sign_in(&replica, password, "").status), [401, 303]);
    assert!(owner.home().starts_with("/sign-in"));
    service.as_holder(&token).get("/workspace").refusal(401, "unauthorized");
    assert_eq!(service.as_holder(TOKEN).get("/members").ok()["items"][0]["role"], "owner");
}

fn the_timeline_shows_what_each_call_changed(store: Store) {
    let (service, mock) = serve(store, &Project::billing());
    let (session, member) = (mock.session(), Browser::invited(&service, TOKEN, "a@example.com", "viewer"));
    session.call("switch_plan", json!({ "user_id": "u_1", "to": "free" })).result();
    (0..40).for_each(|_| drop(session.call("list_invoices", json!({ "user_id": "u_1" })).result()));
    session.call("switch_plan", json!({ "user_id": "u_1", "to": "enterprise" })).result();
    let cells = |query: &str| {
        let page = member.get(&format!(
            "{}/environments/{}/sessions/{}{query}",
            member.home(),
            mock.last_part(),
            session.last_part()
        ));
        let cell = regex::Regex::new(r"<td><code>&#34;(\w+)").unwrap();
        cell.captures_iter(&page.text).map(|found| found[1].to_owned()).collect::<Vec<_>>()
    };
    assert_eq!([cells(""), cells("?after=18")], [["free", "enterprise"], ["pro", "free"]]);
}
