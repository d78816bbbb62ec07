//! `audit`: a suite's own faults.

use crate::support::{Project, shop};

/// Each finding's scenario and kind.
fn findings(project: &Project) -> Vec<String> {
    let ran = project.run(&["audit", "--json"]);
    let findings = ran.json(i32::from(ran.stdout.contains("\"kind\"")))["findings"].as_array().unwrap().clone();
    findings
        .iter()
        .map(|finding| format!("{} {}", finding["scenario"].as_str().unwrap_or("-"), finding["kind"].as_str().unwrap()))
        .collect()
}

#[test]
fn a_refusal_that_only_expects_an_unchanged_world_is_named() {
    let project = shop(
        "- { id: bare, turns: [Cancel it], expect: { actions: [] } }
- { id: says, turns: [Cancel it], expect: { actions: [], says: [cannot] } }
- { id: nothing, turns: [Hello] }
- { id: judged, turns: [Cancel it], expect: { actions: [], checks: [{ judge: It explains why }] } }
- { id: reads, turns: [Where is it], expect: { actions: [{ tool: get_order, args: { order_id: ord_1 } }] } }",
    );
    let project = project.with("evals.yaml", "- judge: It is polite\n");
    assert_eq!(
        findings(&project),
        ["bare silent_agent_passes", "nothing silent_agent_passes", "reads silent_agent_passes"]
    );
}

#[test]
fn a_wrong_reference_is_named_with_no_model() {
    let project = shop(
        "- { id: absent, goal: g, expect: { says: [x], actions: [{ tool: cancel_order, args: { order_id: ord_9 } }] } }
- { id: declared, goal: g, expect: { says: [x], actions: [{ tool: cancel_order, args: { order_id: ord_9 }, error: true }] } }
- { id: works, goal: g, expect: { says: [x], actions: [{ tool: get_order, args: { order_id: ord_1 }, error: true }] } }
- { id: bug, goal: g, expect: { says: [x], actions: [{ tool: broken }] } }
- id: contradiction
  goal: g
  expect: { actions: [{ tool: place_order, args: { item: a, total: 1 } }], checks: [{ never: place_order }, { called: get_order }] }",
    );
    assert_eq!(
        findings(&project),
        ["absent reference_error", "works reference_error", "bug handler_failed", "contradiction reference_fails"]
    );
    assert!(project.run(&["audit"]).stdout.contains("`cancel_order` fails: no such order"));
}

#[test]
fn broken_variants_that_pass_are_named() {
    let scenario = |id: &str, more: &str| {
        format!(
            "- {{ id: {id}, goal: g, expect: {{ actions: [{{ tool: cancel_order, args: {{ order_id: ord_1 }} }}], {more} }} }}\n"
        )
    };
    let once = "checks: [{ notified: { surface: email, at_most: 1 } }]";
    let project = shop(
        &[
            scenario("sound", once),
            scenario("mails", ""),
            scenario("blind", &format!("ignore: [order], says: [done], {once}")),
        ]
        .concat(),
    );
    assert_eq!(
        findings(&project),
        ["mails doubled_write_passes", "blind dropped_write_passes", "blind misdirected_write_passes"]
    );
}

#[test]
fn a_write_that_the_mock_only_pretends_can_be_left_out() {
    let scenario = "- { id: s, goal: g, expect: { says: [sent], actions: [{ tool: send_email, args: { to: a } }] } }";
    let project =
        Project::new("tools: { send_email: { descriptor: { args: { to: str } } } }").with("scenarios.yaml", scenario);
    assert_eq!(findings(&project), ["s dropped_write_passes"]);
    project.edit("scenarios.yaml", "says: [sent]", "checks: [{ called: send_email }]");
    assert_eq!(findings(&project), [""; 0]);
}

#[test]
fn checks_that_nothing_can_fail_are_named() {
    let config = "tools: { get_plan: { descriptor: { args: { plan_id: str } } } }\nworld_state: { entity_types: { plan: { records: [{ id: p, price: 1 }] } } }";
    let checks = "def constant(world, attempt):\n    return True\n\ndef looks(world, attempt):\n    world.get('plan', 'p')\n\ndef sound(world, attempt):\n    return 'rude' not in attempt['replies']\n";
    let evals = "- { id: fixed, world: { plan: { p: { price: 1 } } } }\n- { id: unused, never: get_plan, tags: [other] }
- { id: constant, starlark: constant }\n- { id: looks, starlark: looks }\n- { starlark: sound }\n- { never_says: rude }\n";
    let project = Project::new(config)
        .with("scenarios.yaml", "- { id: s, goal: g, expect: { says: [x] } }")
        .with("checks.star", checks)
        .with("evals.yaml", evals);
    assert_eq!(findings(&project), ["- check_cannot_fail"; 4]);
    let told = project.run(&["audit"]).stdout;
    assert!(["`fixed`", "`unused`", "`constant`", "`looks`"].iter().all(|name| told.contains(name)), "{told}");
}

#[test]
fn the_examples_are_clean() {
    assert_eq!(findings(&Project::billing()), [""; 0]);
    let example = Project::repository().join("examples/tool-loop/plurai_sim");
    Project::empty().run(&["audit", "--json", "--dir", example.to_str().unwrap()]).json(0);
}
