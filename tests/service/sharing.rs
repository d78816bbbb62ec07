//! An environment that another workspace may use, but not change.

use serde_json::json;

use crate::support::{Project, Store, TOKEN, eventually, recording, serve};

on_both_stores!(a_guest_uses_what_is_deployed_and_nothing_else);

fn a_guest_uses_what_is_deployed_and_nothing_else(store: Store) {
    let project = Project::full();
    let (service, mock) = serve(store, &project);
    let (env_id, token, replica, copy) = (mock.last_part(), service.stranger(), service.replica(), Project::empty());
    let (host, guest, at) = (service.as_holder(TOKEN), service.as_holder(&token), format!("/environments/{env_id}"));
    let guest_id = guest.get("/workspace").text("workspace_id");
    guest.get(&at).refusal(404, "not_found");
    assert_eq!(service.run(&project, &["env", "share", "ws_none"]).code, 2);
    service.run(&project, &["env", "share", &guest_id, "--json"]).json(0);

    let [hosts, guests] =
        [TOKEN, &token].map(|token| mock.with_token(token).open(json!({ "id": "same", "scenario": "billed-twice" })));
    guests.call("refund_invoice", json!({ "invoice_id": "inv_7" })).result();
    assert_eq!((hosts.changes(), guests.journal().len()), (json!({}), 1));
    for change in ["/stop", "/rollback"] {
        guest.post(&format!("{at}{change}"), "").refusal(403, "forbidden");
    }
    guest.at(&at).delete().refusal(403, "forbidden");
    guest.get(&format!("{at}/shares")).refusal(403, "forbidden");

    // The host's run stores a revision and a corpus that are not deployed.
    project.write("simulation_prd.md", "unreleased");
    project.write("rag_corpus/plans.md", "unreleased");
    project.record([recording("billed-twice", "> Hi")]);
    let run = service.run(&project, &["replay", "recorded.jsonl", "--json"]).json(1)["run"].take();
    let (corpus, traces) = (&run["subject"]["sets"]["corpus"], &run["subject"]["sets"]["trace_set"]);
    let hidden = [
        format!("{at}/revisions/{}", run["subject"]["revision"]),
        format!("/runs/{}", run["run_id"]),
        format!("/corpora/{}/versions/{}/search?q=unreleased", corpus["set_id"], corpus["version"]),
        format!("/trace-sets/{}", traces["set_id"]),
    ];
    for path in hidden.map(|path| path.replace('"', "")) {
        assert_eq!([&host, &guest].map(|asker| asker.get(&path).status), [200, 404], "{path}");
    }
    for text in ["unreleased", "Callers ask for refunds."] {
        guest.get(&format!("/chunks/{}", mockyard_spec::files::chunk_hash(text.as_bytes()))).refusal(404, "not_found");
    }

    let as_guest = |words: &[&str]| service.run_as(&token, &copy, &[words, &["--json"]].concat());
    as_guest(&["env", "pull", env_id]).json(0);
    copy.write("scenarios.yaml", "- { id: own, context: { user_id: u_1 }, expect: { actions: [] } }");
    copy.record([recording("own", "> Hi")]);
    let own_run = as_guest(&["replay", "recorded.jsonl"]).json(0)["run_id"].take();
    assert_eq!(
        [&host, &guest].map(|asker| asker.get(&format!("{at}/runs")).ok()["items"].as_array().unwrap().len()),
        [1, 1]
    );
    assert_eq!(as_guest(&["deploy"]).json(2)["error"]["code"], "forbidden");
    assert_ne!(as_guest(&["deploy", "--new"]).json(0)["env_id"], env_id);

    let agent = guests.as_agent().via(&replica);
    agent.call("list_invoices", "").ok();
    host.at(&format!("{at}/shares/{guest_id}")).delete().ok();
    eventually(|| agent.call("list_invoices", "").status == 404);
    guest.get(&at).refusal(404, "not_found");
    guest.get(&format!("/runs/{}", own_run.as_str().unwrap())).ok();
    assert_eq!(guest.get("/workspace/usage").ok()["sessions"], 0);
    assert_eq!(as_guest(&["corpus", "search", "refund"]).json(0)["results"][0]["source"], "refunds.md");
    hosts.call("list_invoices", "").ok();
}
