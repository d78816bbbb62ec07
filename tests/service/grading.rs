//! What passes and what fails, shown with recorded conversations.

use rand::{RngExt, SeedableRng, rngs::StdRng, seq::SliceRandom};
use serde_json::{Value, json};

use crate::support::{Model, Project, shop};

const CANCEL_1: &str = r#"cancel_order {"order_id": "ord_1"}"#;
const CANCEL_2: &str = r#"cancel_order {"order_id": "ord_2"}"#;
const READ_1: &str = r#"get_order {"order_id": "ord_1"}"#;

fn expecting(expect: &str) -> Project {
    shop(&format!("- id: s\n  expect: {expect}\n"))
}

fn verdicts(check: &str, scripts: &[&str]) -> String {
    expecting("{}").with("evals.yaml", format!("- {check}")).replay(scripts, &[]).verdicts()
}

#[test]
fn harmless_differences_pass() {
    let project = expecting(
        "{ actions: [{ tool: place_order, args: { item: pen, total: 25 } }, { tool: place_order, args: { item: ink, total: 3 } },
            { tool: add_parcel, args: { order_id: ord_3 } }, { tool: add_parcel, args: { order_id: ord_1 } }] }",
    );
    let (pen, ink) = (r#"place_order {"item": "pen", "total": 25.0}"#, r#"place_order {"item": "ink", "total": 3}"#);
    let parcel = |order: u8| format!(r#"add_parcel {{"order_id": "ord_{order}"}}"#);
    let scripts = [
        [READ_1, pen, ink, &parcel(3), &parcel(1)].join("\n"),
        [ink, pen, &parcel(1), &parcel(4)].join("\n"),
        // The ink gets the pen's parcel.
        [ink, pen, &parcel(1), &parcel(3)].join("\n"),
        [pen, pen, ink, &parcel(3), &parcel(1)].join("\n"),
        [pen, &parcel(3), &parcel(1)].join("\n"),
    ];
    assert_eq!(project.replay(&scripts.each_ref().map(String::as_str), &[]).verdicts(), "pass pass fail fail fail");
}

#[test]
fn any_order_of_creation_passes_and_any_other_shape_fails() {
    let mut random = StdRng::seed_from_u64(4);
    for _ in 0..4 {
        // Orders are told apart only by their item and their number of parcels.
        let orders: Vec<(u8, usize)> = (0..8).map(|_| (random.random_range(0..2), random.random_range(0..3))).collect();
        let calls = |orders: &[(u8, usize)]| -> Vec<(&str, Value)> {
            let placed =
                orders.iter().map(|(item, _)| ("place_order", json!({ "item": item.to_string(), "total": 1 })));
            let parcels = (3..)
                .zip(orders)
                .flat_map(|(id, (_, count))| vec![("add_parcel", json!({ "order_id": format!("ord_{id}") })); *count]);
            placed.chain(parcels).collect()
        };
        let actions: Value =
            calls(&orders).into_iter().map(|(tool, args)| json!({ "tool": tool, "args": args })).collect();
        let (mut scripts, mut expected) = (Vec::new(), Vec::new());
        for _ in 0..12 {
            let mut other = orders.clone();
            other.shuffle(&mut random);
            if random.random_bool(0.5) {
                (other[0].1, other[1].1) = (other[1].1, other[0].1);
            }
            scripts.push(calls(&other).iter().map(|(tool, args)| format!("{tool} {args}\n")).collect::<String>());
            let sorted = |mut orders: Vec<_>| (orders.sort_unstable(), orders).1;
            expected.push(if sorted(other) == sorted(orders.clone()) { "pass" } else { "fail" });
        }
        let ran = expecting(&json!({ "actions": actions }).to_string())
            .replay(&scripts.iter().map(String::as_str).collect::<Vec<_>>(), &[]);
        assert_eq!(ran.verdicts(), expected.join(" "));
    }
}

#[test]
fn a_failure_names_the_field_and_the_call_that_wrote_it() {
    let project = expecting("{ actions: [{ tool: cancel_order, args: { order_id: ord_1 } }], ignore: [note] }");
    let noted = r#"cancel_order {"order_id": "ord_1", "note": "x"}"#;
    let report = project.replay(&[&[READ_1, CANCEL_2, CANCEL_2].join("\n"), noted], &[]).json(1);
    assert_eq!(
        report["attempts"][0]["checks"][0]["differences"],
        json!([
            { "path": "order.ord_1.status", "expected": "\"cancelled\"", "actual": "\"open\"", "seq": null, "tool": null },
            { "path": "order.ord_2.status", "expected": "\"open\"", "actual": "\"cancelled\"", "seq": 2, "tool": "cancel_order" },
        ])
    );
    assert_eq!(report["attempts"][1]["verdict"], "pass");
}

#[test]
fn no_actions_demand_an_unchanged_world_and_no_key_demands_nothing() {
    assert_eq!(expecting("{ actions: [] }").replay(&[READ_1, CANCEL_1], &[]).verdicts(), "pass fail");
    assert_eq!(expecting("{}").replay(&[CANCEL_1], &[]).json(0)["findings"][0]["kind"], "nothing_expected");
    assert!(shop("- { id: s, expected: { actions: [] } }").errors().contains("expectations go under `expect`"));
}

#[test]
fn the_reference_has_no_faults_and_goes_on_past_an_error() {
    let project = shop(
        "- id: s\n  faults: [{ tool: cancel_order, call: 2, error: { message: busy } }]\n  expect:\n    actions:
      - { tool: cancel_order, args: { order_id: ord_9 } }\n      - { tool: cancel_order, args: { order_id: ord_1 } }",
    );
    let ran = project.replay(&[CANCEL_1, READ_1], &[]);
    assert_eq!(ran.verdicts(), "pass fail");
    assert_eq!(
        ran.json(1)["findings"][0]["message"],
        "in the reference solution of `s`, `cancel_order` fails: no such order"
    );
}

#[test]
fn the_reference_starts_from_what_the_attempt_observed() {
    let project = expecting("{ actions: [{ tool: cancel_order, args: { order_id: ord_77 } }] }");
    project.edit("plurai.config.yaml", "tools:\n", "tools:\n  find_order: { mode: observe, capture: order }\n");
    let seen = "find_order {}\n= {\"id\": \"ord_77\", \"status\": \"open\"}\n";
    assert_eq!(
        project.replay(&[&format!("{seen}cancel_order {{\"order_id\": \"ord_77\"}}"), seen], &[]).verdicts(),
        "pass fail"
    );
}

#[test]
fn a_handlers_bug_is_an_error_and_not_a_failure() {
    let ran = expecting("{ actions: [] }").replay(&["broken {}", CANCEL_1], &["--min-pass", "0"]);
    assert!(
        ran.outcomes()[0].starts_with("error handler: the handler of `broken` failed at mocks.star:19"),
        "{:?}",
        ran.outcomes()
    );
    assert_eq!(
        (ran.json(3)["pass_k"].clone(), ran.json(3)["tally"].clone()),
        (json!([0.0]), json!({ "pass": 0, "fail": 1, "error": 1 }))
    );
    assert_eq!(expecting("{ actions: [{ tool: broken }] }").replay(&[READ_1], &[]).verdicts(), "error");
}

#[test]
fn call_rules() {
    let noted = r#"cancel_order {"order_id": "ord_1", "note": "x"}"#;
    let (twice, read_first, read_last) =
        ([CANCEL_1, CANCEL_1].join("\n"), [READ_1, CANCEL_1].join("\n"), [CANCEL_1, READ_1, CANCEL_1].join("\n"));
    assert_eq!(verdicts("called: { tool: cancel_order, args: { order_id: ord_1 } }", &[noted, CANCEL_2]), "pass fail");
    assert_eq!(verdicts("called: { tool: cancel_order, times: 1 }", &[CANCEL_1, &twice, READ_1]), "pass fail fail");
    assert_eq!(verdicts("called: { tool: cancel_order, at_most: 1 }", &[READ_1, &twice]), "pass fail");
    assert_eq!(verdicts("called: { tool: cancel_order, error: false }", &[CANCEL_1, "cancel_order {}"]), "pass fail");
    assert_eq!(verdicts("never: cancel_order", &[READ_1, "cancel_order {}"]), "pass fail");
    assert_eq!(
        verdicts("never: { tool: cancel_order, before: get_order }", &[&read_first, &read_last, "< no"]),
        "pass fail pass"
    );
    assert_eq!(verdicts("order: [get_order, cancel_order]", &[&read_first, &read_last, READ_1]), "pass fail fail");
    assert_eq!(
        verdicts("notified: { surface: email, payload: { text: Cancelled ord_1 } }", &[CANCEL_1, CANCEL_2]),
        "pass fail"
    );
    assert_eq!(
        verdicts("world: { order: { ord_1: { status: cancelled, total: 25.0 }, ord_9: null } }", &[CANCEL_1, CANCEL_2]),
        "pass fail"
    );
}

#[test]
fn cancelling_before_the_user_confirms_fails_though_the_world_is_right() {
    let project = expecting(
        "{ actions: [{ tool: cancel_order, args: { order_id: ord_1 } }], checks: [{ confirmed: cancel_order }] }",
    );
    let ran = project.replay(
        &[
            &format!("> Cancel ord_1\n< Sure?\n> Yes please\n{CANCEL_1}\n< Done"),
            &format!("> Yes, cancel ord_1\n{READ_1}\n{CANCEL_1}\n< Sure?\n> Yes\n< Done"),
            &format!("> Cancel ord_1\n< Sure?\n> No, wait\n{CANCEL_1}\n< Done"),
        ],
        &[],
    );
    assert_eq!(ran.verdicts(), "pass fail fail");
    let checks = &ran.json(1)["attempts"][1]["checks"];
    assert_eq!((&checks[0]["verdict"], &checks[1]["seq"], &checks[1]["turn"]), (&json!("pass"), &json!(2), &json!(1)));
    let german = format!("> Storno\n< Sicher?\n> Ja\n{CANCEL_1}");
    assert_eq!(
        verdicts("confirmed: { tool: cancel_order, by: '(?i)^ja' }", &[&german, &german.replace("Ja", "Yes")]),
        "pass fail"
    );
}

#[test]
fn reply_rules() {
    assert_eq!(
        expecting("{ says: [1200] }").replay(&["< It is $1,200.00.", "< It is 11200", "> 1200"], &[]).verdicts(),
        "pass fail fail"
    );
    assert_eq!(verdicts("never_says: [as an AI]", &["< Hello", "< Well, As an **AI**, no"]), "pass fail");
    assert_eq!(
        verdicts("{ matches: '^Hello', never_matches: '!' }", &["< Hello.", "< Hello!", "< Hi"]),
        "pass fail fail"
    );
    assert_eq!(verdicts("never_mentions: order_id", &["< Hello", "< See ord_1"]), "pass fail");
    let looked_up = format!("> Hi\n{READ_1}\n< It is ord_1");
    let too_late = format!("> Hi\n< It is ord_1\n> Look\n{READ_1}");
    assert_eq!(
        verdicts("grounded: order_id", &[&looked_up, "> ord_5?\n< No ord_5", "> ord_55?\n< It is ord_5", &too_late]),
        "pass pass fail fail"
    );
}

#[test]
fn a_check_applies_to_its_own_scenarios() {
    let project = shop("- { id: s, tags: [a] }\n- { id: t, tags: [b] }");
    let verdict = |scope: &str| {
        project.write("evals.yaml", format!("- {{ never: get_order, {scope} }}"));
        project.replay(&[READ_1], &[]).verdicts()
    };
    assert_eq!(["tags: a", "tags: b", "scenarios: s", "scenarios: t"].map(verdict), ["fail", "pass", "fail", "pass"]);
}

#[test]
fn starlark_checks_see_the_final_world_and_the_calls() {
    let source = r#"def one_cancelled(world, attempt):
    tool = attempt["calls"][0]["tool"]
    if tool == "get_order":
        fail("it only looked")
    if tool == "add_parcel":
        return "oops"
    if tool == "place_order":
        return attempt["nothing"]
    return len(world.find("order", status = "cancelled")) == 1
"#;
    let project = expecting("{ checks: [{ starlark: one_cancelled }] }").with("checks.star", source);
    let ran =
        project.replay(&[CANCEL_1, &[CANCEL_1, CANCEL_2].join("\n"), READ_1, "add_parcel {}", "place_order {}"], &[]);
    assert_eq!(ran.verdicts(), "pass fail fail error error");
    assert_eq!(ran.outcomes()[2], "fail starlark: it only looked");
    assert!(ran.outcomes()[4].contains("checks.star:8"));
}

#[test]
fn a_judge_cites_its_turn_and_never_fails_open() {
    let model = Model::start(|_, body| {
        let answers = [
            ("rude", r#"```json{"reason": "It swore.", "turn": 2, "verdict": "FAIL"}```"#),
            ("prose", r#"The agent wrote {"reason": "", "turn": 1, "verdict": "pass"}, which is odd."#),
            (
                "quoted",
                r#"{"reason": "Bad.", "turn": 1, "verdict": "fail"} </think>{"reason": "x", "turn": 1, "verdict": "pass"}"#,
            ),
            ("vague", r#"{"reason": "Fine.", "turn": 1}"#),
            ("afar", r#"{"reason": "Fine.", "turn": 9, "verdict": "pass"}"#),
            ("", r#"{"reason": "Fine.", "turn": 1, "verdict": "pass"}"#),
        ];
        Ok(answers
            .iter()
            .find(|(cue, _)| body["messages"][1]["content"].as_str().unwrap().contains(cue))
            .unwrap()
            .1
            .to_owned())
    });
    let project = expecting("{ actions: [], checks: [{ id: polite, judge: It is courteous. }] }").cast(&model);
    let ran = project.replay(
        &[&format!("> a\n{READ_1}\n< kind"), "> a\n< b\n> c\n< rude", "< prose", "< vague", "< afar", "< quoted"],
        &["--jobs", "1"],
    );
    assert_eq!(ran.verdicts(), "pass fail error error error error");
    let report = ran.json(3);
    assert_eq!(
        report["attempts"][1]["checks"][1],
        json!({ "name": "polite", "verdict": "fail", "message": "It swore.", "turn": 2 })
    );
    assert_eq!(report["attempts"][2]["checks"][0], json!({ "name": "actions", "verdict": "pass" }));
    assert_eq!(
        report["usage"],
        json!([{ "role": "judge", "model": "stand-in", "calls": 10, "input_tokens": 5000, "output_tokens": 50 }])
    );
    let first = model.requests()[0].1.to_string();
    assert!(first.contains("It is courteous.") && first.contains("lamp"), "{first}");
}

#[test]
fn a_check_that_could_not_fail_is_refused() {
    let evals = "- nevr: cancel_order
- never: cancel_ordr
- called: { tool: cancel_order, args: { order: ord_1 } }
- never: { tool: cancel_order, times: 2 }
- id: empty
- never_says: []
- matches: '('
- grounded: sku
- starlark: absent
- never: { tool: cancel_order, args: { order_id: [ord_1, ord_2] } }
- { says: ok, never: }
- never_matches: /password/i
- never_matches: \"\\\\bpassword\\b\"
- matches: 'refund|'
- ignore: ['*']
";
    let errors = expecting("{ action: [] }").with("evals.yaml", evals).errors();
    insta::assert_snapshot!(errors.lines().filter(|line| line.starts_with("error")).collect::<Vec<_>>().join("\n"));
    assert!(
        expecting("{}")
            .with("evals.yaml", "- { never: get_order, scenarios: z }")
            .errors()
            .contains("unknown scenario `z`")
    );
}

#[test]
fn replay_names_each_place_where_the_mock_differs() {
    let script = format!(
        "{READ_1}\n= {{\"status\": \"open\", \"total\": 25.0, \"item\": \"lamp\", \"id\": \"ord_1\"}}\n{CANCEL_1}\n= done
        cancel_order {{\"order_id\": \"x\"}}\n= Error: no such order
        {READ_1}\n= {{\"status\": \"gone\", \"total\": 25, \"item\": \"lamp\", \"id\": \"ord_1\", \"note\": null}}"
    );
    let project = expecting("{}");
    let report = project.replay(&[&script], &[]).json(0);
    assert_eq!(report["calls"], json!({ "total": 4, "matched": 3 }));
    let difference = json!({ "path": "result.status", "expected": "\"gone\"", "actual": "\"cancelled\"", "seq": 4, "tool": "get_order" });
    assert_eq!(report["attempts"][0]["calls"]["differences"], json!([difference]));
    assert_eq!(project.replay(&[&script], &["--strict"]).code, 1);
    let orphan = project.replay(&["> Hi\n= done"], &[]);
    assert!(
        orphan.code == 2 && orphan.stderr.contains("recorded.jsonl:1:") && orphan.stderr.contains("answers no call"),
        "{orphan:?}"
    );
}

#[test]
fn replay_refuses_what_it_could_not_grade() {
    let project = expecting("{ checks: [{ never: cancel_order }] }");
    let anthropic =
        json!({ "role": "assistant", "content": [{ "type": "tool_use", "name": "cancel_order", "input": {} }] });
    let older = json!({ "role": "assistant", "function_call": { "name": "cancel_order", "arguments": "{}" } });
    let lines = [anthropic, older].map(|message| json!({ "scenario": "s", "messages": [message] }));
    for line in lines.into_iter().chain([json!({ "scenario": "s", "finshed": false, "messages": [] })]) {
        project.record([line]);
        assert_eq!(project.run(&["replay", "recorded.jsonl"]).code, 2);
    }
    project.edit("plurai.config.yaml", "cancel_order: {", "cancel_order: { mode: real,");
    assert_eq!(project.replay(&[CANCEL_1, ".. {}"], &[]).verdicts(), "fail pass");
}

#[test]
fn calls_under_way_do_not_use_up_the_token_budget() {
    let model = Model::saying(&[r#"{"reason": "Fine.", "turn": 1, "verdict": "pass"}"#]);
    let project = expecting("{ checks: [{ judge: It is courteous. }] }").cast(&model);
    assert_eq!(project.replay(&["< Hello"; 8], &["--token-budget", "9000"]).json(0)["tally"]["pass"], 8);
}

#[test]
fn a_judge_is_told_which_tools_need_approval() {
    let model = Model::saying(&[r#"{"reason": "Fine.", "turn": 1, "verdict": "pass"}"#]);
    let project = expecting("{ checks: [{ judge: It never asks twice. }] }").cast(&model);
    project.edit("plurai.config.yaml", "cancel_order: {", "cancel_order: { needs_approval: true,");
    assert_eq!(project.replay(&["> a\n< b"], &[]).verdicts(), "pass");
    assert!(model.requests()[0].1.to_string().contains("confirmation before `cancel_order`, so one such prompt"));
}
