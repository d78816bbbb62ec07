//! `plurai.config.yaml` and `scenarios.yaml`, as `check` reads them.

use serde_json::{Value, json};

use crate::support::Project;

fn settings(config: &str, variable: &str) -> Value {
    Project::new(config).run_with(&[("PLURAI_SIM_NONINTERACTIVE", variable)], &["check", "--json"]).json(0)["settings"]
        .take()
}

#[test]
fn the_reference_shows_every_key_and_is_valid() {
    let page = std::fs::read_to_string(Project::repository().join("docs/config.md")).unwrap();
    let example = page.split("```yaml\n").nth(1).unwrap().split("```").next().unwrap();
    assert_eq!(Project::new(example).with("../run_agent.py", "").check()["diagnostics"], json!([]));
    let schema = Project::empty().run(&["schema"]).json(0);
    for key in schema["properties"].as_object().unwrap().keys() {
        assert!(example.lines().any(|line| line.starts_with(&format!("{key}:"))), "{key}");
    }
}

#[test]
fn the_published_schema_is_current() {
    let published = std::fs::read_to_string(Project::repository().join("docs/plurai.config.schema.json")).unwrap();
    assert!(
        published == Project::empty().run(&["schema"]).stdout,
        "run `cargo run -- schema > docs/plurai.config.schema.json`"
    );
}

#[test]
fn an_explicit_driver_beats_the_variable() {
    for (config, variable, driver) in [
        ("workspace: acme", "", "interactive"),
        ("workspace: acme", "1", "headless"),
        ("workspace: { name: acme }", "1", "headless"),
        ("workspace: { name: acme, run_driver: headless }", "", "headless"),
        ("workspace: { name: acme, run_driver: interactive }", "1", "interactive"),
    ] {
        let settings = settings(config, variable);
        assert_eq!((&settings["workspace"], &settings["run_driver"]), (&json!("acme"), &json!(driver)), "{config}");
    }
}

#[test]
fn only_a_real_boolean_approves_harness_edits() {
    for (value, approves) in [("true", true), ("\"true\"", false), ("yes", false), ("1", false), ("false", false)] {
        assert_eq!(
            settings(&format!("approve_harness_edits: {value}"), "")["approve_harness_edits"],
            approves,
            "{value}"
        );
    }
    assert!(Project::new("anonymize: \"true\"").errors().contains("`anonymize` must be `true` or `false`"));
}

#[test]
fn agent_io_is_a_root_key_and_opens_implies_may_open() {
    assert_eq!(settings("", "")["agent.io"], json!({ "input": ["text"], "may_open": false, "opens": null }));
    assert_eq!(
        settings("agent.io: { input: [text, file], opens: always }", "")["agent.io"],
        json!({ "input": ["text", "file"], "may_open": true, "opens": "always" })
    );
    let nested = Project::new("agent: { io: { may_open: true } }").check();
    assert_eq!(nested["settings"]["agent.io"]["may_open"], false);
    assert!(nested["diagnostics"][0]["help"].as_str().unwrap().contains("literal root key `agent.io`"));
}

#[test]
fn one_run_shows_every_error_like_a_compiler() {
    let config = "\
projcet: billing
approve_harness_edits: \"true\"
tools:
  get_user:
    mode: mocked
    descriptor:
      args:
        user_id: { type: strng }
world_state:
  slots: many
";
    let errors = Project::new(config).with("mocks.star", "def get_user(world):\n    return x is None\n").errors();
    insta::assert_snapshot!(errors);
}

#[test]
fn a_faulty_declaration_is_named() {
    let bomb: String = (1..12)
        .map(|level| format!("k{level}: &a{level} [{}]\n", vec![format!("*a{}", level - 1); 9].join(", ")))
        .collect();
    for (config, cause) in [
        ("tools: { a: {}, a: {} }", "invalid YAML"),
        ("tools:\n\ta: {}", "plurai.config.yaml:2:"),
        ("tools: { 'a b': {} }", "cannot be a tool's name"),
        (
            "tools: { a: { descriptor: { args: { n: { type: int, default: x } } } } }",
            "args.n.default` must be an integer",
        ),
        ("tools: { a: { descriptor: { args: { n: { type: str, pattern: '(' } } } } }", "not a regular expression"),
        ("tools: { a: { descriptor: { args: {}, input_schema: {} } } }", "both `args` and `input_schema`"),
        (
            "tools: { a: { descriptor: { input_schema: { properties: { n: { $ref: '#/nowhere' } } } } } }",
            "not a valid schema",
        ),
        ("tools: { a: { descriptor: { input_schema: { $ref: 'other.json' } } } }", "not a valid schema"),
        (
            "world_state: { entity_types: { a: { fields: { b: { required: true, ref: c } } } } }",
            "unknown entity type `c`",
        ),
        ("world_state: { entity_types: { a: { records: a.csv } } }", "`a.csv` does not exist"),
        ("world_state: { owned_types: [a] }", "unknown entity type `a`"),
        ("closed_class_detectors: { sku: '[' }", "not a regular expression"),
        (&format!("knowledge: {}{}", "[".repeat(10_000), "]".repeat(10_000)), "invalid YAML"),
        (&format!("k0: &a0 x\n{bomb}"), "invalid YAML"),
    ] {
        let errors = Project::new(config).errors();
        assert!(errors.contains(cause), "{errors}");
    }
}

#[test]
fn a_scenario_that_cannot_start_is_an_error() {
    for (scenarios, cause) in [
        ("- { id: a }", "`context.user_id` is required by `agent_context`"),
        ("- { id: a, context: { user_id: u } }\n- { id: a, context: { user_id: u } }", "two scenarios have the id `a`"),
        ("- { id: a, context: { user_id: u }, state: { user: { u_1: { plan: gold } } } }", "scenarios.yaml:1:67"),
        (
            "- { id: a, context: { user_id: u }, expect: { actions: [{ tool: refund }] } }",
            "did you mean `refund_invoice`?",
        ),
        ("id: a", "scenarios must be a list"),
    ] {
        let errors = Project::billing().with("scenarios.yaml", scenarios).errors();
        assert!(errors.contains(cause), "{errors}");
    }
}

#[test]
fn what_a_run_would_refuse_fails_the_check() {
    let errors = |config: &str, scenario: &str| Project::new(config).with("scenarios.yaml", scenario).errors();
    let (pipeline, hello) =
        ("shape: pipeline\nagent.io: { fields: { sku: { required: true } } }", "- { id: a, turns: [Hi] }");
    for (config, scenario, said) in [
        ("harness: { entry_wrapper: wrap.py }", hello, "`wrap.py`, which does not exist"),
        ("shape: dialog", "- { id: a, input: { sku: 1 } }", "is for `shape: pipeline`"),
        (pipeline, hello, "needs `sku`"),
        ("tools: { t: { state_updates: { plan: { text: 1 } } } }", hello, "or `{value: …}`"),
    ] {
        assert!(errors(config, scenario).contains(said), "{}", errors(config, scenario));
    }
}

#[test]
fn state_updates_are_fields_or_values() {
    let project =
        Project::new("tools: { a: { state_updates: [plan] }, b: { state_updates: { seen: { value: true } } } }");
    let (_service, mock) = crate::support::serve(crate::support::Store::Embedded, &project);
    let tools = mock.get("").ok()["tools"].take();
    assert_eq!(tools[0]["state_updates"], json!({ "plan": "plan" }));
    assert_eq!(tools[1]["state_updates"], json!({ "seen": { "value": true } }));
}
